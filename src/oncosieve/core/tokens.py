"""The operators of a Boolean rule in postfix order. Locked models store them. This module does not import numba."""

AND, OR = -1, -2
