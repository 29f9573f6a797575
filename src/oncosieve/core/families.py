"""Codes by which an outcome names its loss to the kernels, and the rows of the data that each reads.

This module does not import numba.
"""

BINOMIAL = 0  # the positive class's indicator
MULTINOMIAL = 1  # each class's indicator
GAUSSIAN = 2  # the value
POISSON = 3  # the count, and its exposure
COX = 4  # the rows below

# Orders are sample numbers, the latest time first. Each cause's event indicator follows from FIRST_CAUSE on.
TIME, ENTRY, TIME_ORDER, ENTRY_ORDER, FIRST_CAUSE = range(5)

# The shapes of penalty. The first two are convex.
ELASTIC_NET, CONVEX_BRIDGE, CONCAVE_BRIDGE, SCAD, MCP = range(5)
