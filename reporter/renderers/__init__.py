"""The renderers of a report: one module or subpackage for each format, listed in `formats`."""
