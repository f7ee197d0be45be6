"""Assign score columns to classes, and derive predictions from them."""
