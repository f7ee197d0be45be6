"""Validate the input, apply thresholds and aggregate the observations."""
