"""The classic classifiers."""

METHODS = ()
