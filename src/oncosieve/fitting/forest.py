"""Growing and reading ensembles of trees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oncosieve.data.arrays import Floats, Ints, Matrix
from oncosieve.data.block import Block
from oncosieve.stats.ranks import ranks_within_features

Bags = NDArray[np.uint16]  # trees x samples: how many times each tree trains on each sample


@dataclass(frozen=True, eq=False)
class Trees:
    """Flat arrays over all nodes, as `core.trees` lays them out."""

    roots: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: Matrix
    children: NDArray[np.int32]
    means: Matrix

    def average(self, values: Matrix, prior: Floats, bags: Bags | None = None) -> Floats:
        """Each sample's mean leaf, over the trees that did not train on it.

        `prior` counts as one more tree, so that no probability is exactly 0 or 1.
        """
        from oncosieve.core.trees import sum_leaves

        samples = values.shape[1]
        sums, votes = np.repeat(prior[:, None], samples, axis=1), np.ones(samples, np.int64)
        skip = np.zeros((len(self.roots), samples), np.uint16) if bags is None else bags
        sum_leaves(values, self.roots, self.features, self.thresholds, self.children, self.means, skip, sums, votes)
        return sums / votes


def draw_bags(counts: Floats, units: Ints, trees: int, random: np.random.Generator) -> Bags:
    """Bootstrap whole units, so that an out-of-bag sample has no relative in the bag."""
    training = np.flatnonzero(counts)
    distinct, unit_of = np.unique(units[training], return_inverse=True)
    bags = np.zeros((trees, len(counts)), np.uint16)
    for bag in bags:
        draws = np.bincount(random.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
        bag[training] = draws[unit_of] * counts[training]
    return bags


def grow_trees(
    block: Block, targets: Floats, bags: Bags, tries: int, least_leaf: float, random: np.random.Generator
) -> tuple[Trees, Floats]:
    """The trees, and each feature's mean decrease in impurity."""
    from oncosieve.core.trees import grow

    room = 2 * np.count_nonzero(bags)
    roots, features, children = (np.empty(len(bags), np.int32), np.empty(room, np.int32), np.empty(room, np.int32))
    thresholds, means = np.empty(room, np.float32), np.empty((room, len(targets)), np.float32)
    importance = np.zeros(len(block.features))
    used = grow(
        block.values, block.once(ranks_within_features), targets, bags, tries, least_leaf,
        int(random.integers(2**63)), roots, features, thresholds, children, means, importance,
    )  # fmt: skip
    trees = Trees(roots, *(array[:used].copy() for array in (features, thresholds, children, means)))  # type: ignore[arg-type]
    return trees, importance / len(bags)
