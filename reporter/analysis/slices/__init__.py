"""The search for slices of the rows in which the model is weak."""
