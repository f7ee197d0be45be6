"""Builders of `Figure` blocks, each with a title, drawing, data and alternative text."""
