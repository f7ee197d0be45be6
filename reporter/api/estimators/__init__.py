"""Evaluation of scikit-learn estimators."""
