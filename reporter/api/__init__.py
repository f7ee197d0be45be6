"""The public entry points: `evaluate`, `Report` and `load`."""
