"""Parsing and verification of the blocks that caret printed, from plain text or a document."""
