"""Checks of what was added to a PDF report after it was created: annotations and signatures."""
