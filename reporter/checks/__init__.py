"""The checks that produce a report's findings."""
