"""Resolve, read and parse the columns that an evaluation needs."""
