"""Read a confusion table that is already aggregated."""
