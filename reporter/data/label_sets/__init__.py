"""Multilabel input. Each distinct set of labels gets a code, which later stages use as a class."""
