"""Unpenalized and stepwise regression, projections, and the paths that need a solver of their own."""

METHODS = ()
