"""Bayesian models, which predict by averaging over stored draws."""

METHODS = ()
