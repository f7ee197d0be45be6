"""Detect and encode clusters of dependent observations."""
