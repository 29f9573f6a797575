"""Codes by which an outcome names its loss to the kernels. This module does not import numba."""

BINOMIAL = 0
MULTINOMIAL = 1
