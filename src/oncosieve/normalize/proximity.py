"""Filling gaps from the training samples that share a sample's leaves in a random forest.

Breiman grows that forest on the outcome. This one predicts the training samples' leading principal components, so
the filled values cannot carry the outcome into an inner fold, and a new sample is filled as a training one is.
"""

import math
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oncosieve.data.arrays import Matrix, chunks
from oncosieve.data.block import Block
from oncosieve.fitting.forest import Trees, draw_bags, grow_trees

ROUNDS, TREES, COMPONENTS, LEAST_LEAF = 3, 100, 8, 3


def _components(values: Matrix, random: np.random.Generator) -> NDArray[np.float64]:
    """Of the standardised features, by subspace iteration."""
    scaled = (values - values.mean(axis=1, keepdims=True)) / np.maximum(values.std(axis=1, keepdims=True), 1e-20)
    basis = random.standard_normal((values.shape[1], 2 * COMPONENTS), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
    _, sizes, turns = np.linalg.svd(scaled @ basis, full_matrices=False)
    return np.array(sizes[:COMPONENTS, None] * turns[:COMPONENTS] @ basis.T, np.float64)


def grow_forest(training: Block, medians: Matrix) -> dict[str, NDArray[Any]]:
    """Grow a forest and fill the gaps from it, in turn. Gives the last one, and the training samples' `leaves`."""
    order = np.argsort(training.features)  # so that the order in the user's table changes nothing
    training, medians = training.take(order), medians[order]
    random, donors, everyone = np.random.default_rng(0), training.values, np.arange(len(training.samples))
    gaps = np.isnan(donors)
    values = np.where(gaps, medians[:, None], donors)
    for _ in range(ROUNDS if gaps.any() else 1):
        bags, block = draw_bags(np.ones(len(everyone)), everyone, TREES, random), training.with_values(values).shared()
        trees, _ = grow_trees(block, _components(values, random), bags, math.isqrt(len(values)), LEAST_LEAF, random)
        forest = vars(trees) | {"means": trees.means[:, :0], "leaves": trees.leaves(values).astype(np.int32)}
        _fill_once(values, gaps, donors, forest)
    return forest | {"features": np.where(trees.features < 0, -1, order[trees.features]).astype(np.int32)}


def _fill_once(values: Matrix, gaps: NDArray[np.bool_], donors: Matrix, forest: dict[str, NDArray[Any]]) -> None:
    from oncosieve.core.leaves import fill_from_leaves

    trees, incomplete = Trees(*(forest[each.name] for each in fields(Trees))), np.flatnonzero(gaps.any(axis=0))
    for part in chunks(len(incomplete), len(values), cells=1 << 22):
        samples = incomplete[part]
        own = values.take(samples, axis=1)
        fill_from_leaves(own, gaps.take(samples, axis=1), trees.leaves(own), donors, forest["leaves"])
        values[:, samples] = own


def fill_by_proximity(values: Matrix, medians: Matrix, donors: Matrix, forest: dict[str, NDArray[Any]]) -> None:
    gaps = np.isnan(values)
    np.copyto(values, medians[:, None], where=gaps)
    for _ in range(ROUNDS):
        _fill_once(values, gaps, donors, forest)
