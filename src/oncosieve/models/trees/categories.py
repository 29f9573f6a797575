"""A categorical covariate arrives as indicator rows. Trees read it as one row of codes, and split on any subset."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Matrix
from oncosieve.data.block import Block
from oncosieve.fitting.forest import Grower


def coded(values: Matrix, heads: Ints) -> Matrix:
    """The first row of each category becomes 0 for the reference level, and 1, 2, ... for its indicators.

    `heads` gives each row's first. A gap that was filled in with the levels' shares is one more level.
    """
    firsts = np.unique(heads[heads != np.arange(len(heads))])
    result = values.copy() if len(firsts) else values
    for first in firsts:
        indicators = values[heads == first]
        codes = np.arange(1, len(indicators) + 1) @ indicators
        result[first] = np.where((indicators % 1 > 0).any(axis=0), len(indicators) + 1, codes)
    return result


@dataclass(frozen=True, eq=False)
class Variables:
    """A block as trees read it."""

    source: Block
    block: Block
    heads: Ints

    @classmethod
    def of(cls, block: Block) -> "Variables":
        heads = np.arange(len(block.features))
        if (names := block.annotation.get("category")) is not None:
            follows = np.append(False, (names[1:] == names[:-1]) & (names[1:] != ""))
            heads = np.maximum.accumulate(np.where(follows, 0, heads))
        # A block of its own, or the source's cache would hold the source and outlive it.
        source = block.with_values(block.values)
        return cls(source, block.with_values(coded(block.values, heads)).shared(), heads)

    def grower(self, tries: int, least_leaf: int, depth: int, by_deviance: bool = False) -> Grower:
        sizes = np.bincount(self.heads, minlength=len(self.heads))
        levels = np.where(sizes > 1, sizes + 2, 0)
        return Grower(self.block, np.flatnonzero(sizes), levels, tries, least_leaf, depth, by_deviance)

    def rows_for(self, used: Ints) -> tuple[Ints, Ints]:
        """The rows that these variables need, and the `heads` of a matrix of those rows alone."""
        wanted = np.zeros(len(self.heads), bool)
        wanted[used] = True
        rows = np.flatnonzero(wanted[self.heads])
        return rows, rows.searchsorted(self.heads[rows])

    def name(self, row: int) -> str:
        """Of the variable: for a category, without a level."""
        levels = self.levels(row)
        return str(self.block.features[row]).removesuffix(f"={levels[0]}" if levels else "")

    def levels(self, row: int) -> list[str]:
        """A category's levels, but for the reference. Empty for any other variable."""
        category = self.block.annotation["category"][row] if "category" in self.block.annotation else ""
        names = self.block.features[self.heads == row] if category else ()
        return [name.partition(f"{category}=")[2] for name in names]


def shared_out(amounts: Floats, heads: Ints) -> Floats:
    """A category's indicators each get an equal part of what its first row holds."""
    return amounts[..., heads] / np.bincount(heads, minlength=len(heads))[heads]
