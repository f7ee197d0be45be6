"""Parse class labels, and determine the classes and their order."""
