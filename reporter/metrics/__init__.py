"""Point estimates and influence functions of the classification metrics."""
