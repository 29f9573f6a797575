"""How one level names a place on a grid with two axes."""

SPAN = 1 << 16
"""Levels between the same step in neighbouring branches: more penalties than double precision has."""


def level_of(branch: int, step: int) -> int:
    """A step may be negative."""
    return branch * SPAN + step


def branch_and_step(level: int) -> tuple[int, int]:
    branch = round(level / SPAN)
    return branch, level - branch * SPAN


def in_branch_of(level: int, other: int) -> bool:
    return branch_and_step(level)[0] == branch_and_step(other)[0]
