"""Ridge regression, on the principal components of the training samples.

The solution lies in their span and the penalty is blind to rotation, so this is exact. It needs at most as many
coefficients as samples, and nearly orthogonal features make coordinate descent converge at once.
"""

import math
from collections.abc import Callable

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.gram import PrincipalAxes, Standardized
from oncosieve.fitting.path import PenalizedPath
from oncosieve.models.learner import Batch, Fitted, Sweep
from oncosieve.models.linear import Linear
from oncosieve.models.penalized.sweep import Penalized, freeze_degrees

RATIO = 0.7


class Ridge(Penalized):
    """L2-penalized regression: every feature, each with a small weight."""

    method: str = "ridge"

    def sweep(self, batch: Batch) -> Sweep:
        return RidgeSweep(batch, self.penalty)


class Rotation:
    """The principal components of a batch's first training set, followed by its unpenalized features."""

    def __init__(self, batch: Batch) -> None:
        values, weights = batch.block.values, batch.weights[0]
        self.shrunk = Standardized(values, weights, ~batch.unpenalized)
        self.free = Standardized(values, weights, batch.unpenalized)
        self.axes = PrincipalAxes(self.shrunk, weights)
        self.design = np.vstack([self.axes.components, self.free.matrix()])
        self.factors = (np.arange(len(self.design)) < len(self.axes.components)).astype(np.float32)

    def split(self, used: Ints, found: Floats) -> list[Floats]:
        """A solution's coefficients on the components, and on the unpenalized features."""
        solution = np.zeros((len(found), len(self.design)))
        solution[:, used] = found
        return np.split(solution, [len(self.axes.components)], axis=1)


class RidgeSweep(Sweep):
    patience = 4

    def __init__(self, batch: Batch, fixed: float | None) -> None:
        rotation = self._rotation = Rotation(batch)
        self._path = PenalizedPath(
            rotation.design, batch.outcome, batch.weights, 0.0, rotation.factors, standardize=False
        )
        self._batch, self._fixed, self._spread = batch, fixed, batch.outcome.spread(batch.weights[0])

    def levels(self, fit: int) -> range:
        variances = self._rotation.axes.variances
        if self._fixed or len(variances) == 0:
            return range(1)
        # From where the first component has hardly any weight to where a typical one is hardly shrunk.
        heaviest, lightest = 1000 * variances.max() * self._spread, 1e-4 * variances.mean() * self._spread
        return range(math.floor(math.log(heaviest, RATIO)), math.ceil(math.log(lightest, RATIO)))

    def setting(self, level: int) -> dict[str, float]:
        return {"penalty": self._fixed or RATIO**level}

    def advance(self, level: int, fits: Ints) -> Floats:
        self._path.descend(self.setting(level)["penalty"], fits)
        return self._path.scores

    def freeze(self, fit: int) -> Callable[[], Fitted]:
        used, found, intercepts = self._path.solution(fit)

        def in_features() -> Fitted:
            shrunk, free, (on_axes, on_free) = (
                self._rotation.shrunk,
                self._rotation.free,
                self._rotation.split(used, found),
            )
            rows = np.concatenate([shrunk.rows, free.rows])
            centres = np.concatenate([shrunk.centres, free.centres])
            inverse_scales = np.concatenate([shrunk.inverse_scales, free.inverse_scales])
            coefficients = np.hstack([self._rotation.axes.to_features(on_axes), on_free]) * inverse_scales
            order = np.argsort(rows)
            sds = 1 / inverse_scales[order].astype(np.float64)
            return rows[order], Linear(coefficients[:, order], intercepts - coefficients @ centres, sds)

        return in_features

    def degrees_of_freedom(self, fit: int) -> float:
        return self.freeze_degrees_of_freedom(fit)()

    def freeze_degrees_of_freedom(self, fit: int) -> Callable[[], float]:
        return freeze_degrees(self._path, fit, self._rotation.design, self._batch)
