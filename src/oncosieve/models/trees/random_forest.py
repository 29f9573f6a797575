"""Breiman's random forest."""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.kinds import CLASSES
from oncosieve.fitting.forest import draw_bags, grow_trees
from oncosieve.models.learner import Batch, Fitted, Learner, Sweep
from oncosieve.models.trees.predictors import Forest, logits
from oncosieve.settings import Whole


class RandomForest(Learner):
    """Fully grown trees on bootstrap samples of patients, each split chosen among a few random features."""

    method: str = "random_forest"
    trees: Whole = Field(default=500, ge=1, le=100_000)
    features_per_split: Whole | None = Field(default=None, ge=1)
    """By default, the square root of the number of features."""
    min_leaf: Whole = Field(default=1, ge=1)
    """The fewest bootstrap draws in a leaf."""
    outcomes = CLASSES
    mixes_resamples = True
    out_of_bag = True

    def sweep(self, batch: Batch) -> Sweep:
        return _Forests(self, batch)


class _Forests(Sweep):
    def __init__(self, settings: RandomForest, batch: Batch) -> None:
        self._settings, self._batch = settings, batch
        self._grown: dict[int, Fitted] = {}

    def advance(self, level: int, fits: Ints) -> Floats:
        scores = np.zeros((len(self._batch.weights), *self._batch.outcome.loss_data.shape))
        for fit in fits.tolist():
            scores[fit] = self._grow(fit)
        return scores

    def _grow(self, fit: int) -> Floats:
        settings, batch = self._settings, self._batch
        counts, targets, features = batch.weights[fit], batch.outcome.loss_data, len(batch.block.features)
        random = np.random.default_rng(batch.seeds[fit])
        bags = draw_bags(counts, batch.units, settings.trees, random)
        tries = min(settings.features_per_split or math.isqrt(features), features)
        trees, importance = grow_trees(batch.block, targets, bags, tries, float(settings.min_leaf), random)
        prior, rows = targets @ counts / counts.sum(), np.flatnonzero(importance)
        renumbered = np.where(trees.features < 0, -1, np.searchsorted(rows, trees.features)).astype(np.int32)
        forest = Forest(trees.roots, renumbered, trees.thresholds, trees.children, trees.means, prior, importance[rows])
        self._grown[fit] = rows, forest
        return logits(trees.average(batch.block.values, prior, bags))

    def freeze(self, fit: int) -> Callable[[], Fitted]:
        grown = self._grown[fit]
        return lambda: grown
