"""Adaptive splines, additive models and rules."""

METHODS = ()
