"""Verification that a stored report is consistent with itself and with its input."""
