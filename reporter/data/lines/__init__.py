"""Separate the observations of a text file or sheet from its other lines."""
