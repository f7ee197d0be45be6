"""Encode the groups, samples and periods that partition the rows."""
