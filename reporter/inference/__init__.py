"""Variances, confidence intervals and tests, computed from the metrics' influence functions."""
