"""The format-independent content of a report, built from its record as sections of blocks."""
