"""Ridge regression, on the principal components of the training samples.

The solution lies in their span and the penalty is blind to rotation, so this is exact. It needs at most as many
coefficients as samples, and nearly orthogonal features make coordinate descent converge at once.
"""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.gram import PrincipalAxes, Standardized
from oncosieve.fitting.path import PenalizedPath
from oncosieve.models.learner import Batch, Fitted, Learner, Sweep
from oncosieve.models.linear import Linear
from oncosieve.settings import Real

RATIO = 0.7


class Ridge(Learner):
    """L2-penalized regression: every feature, each with a small weight."""

    method: str = "ridge"
    penalty: Real | None = Field(default=None, gt=0)
    """glmnet's lambda. By default, the one with the least inner cross-validated deviance."""

    def sweep(self, batch: Batch) -> Sweep:
        return _RidgeSweep(batch, self.penalty)


class _RidgeSweep(Sweep):
    patience = 4

    def __init__(self, batch: Batch, fixed: float | None) -> None:
        values, weights = batch.block.values, batch.weights[0]
        self._shrunk = Standardized(values, weights, ~batch.unpenalized)
        self._free = Standardized(values, weights, batch.unpenalized)
        self._axes = PrincipalAxes(self._shrunk, weights)
        design = np.vstack([self._axes.components, self._free.matrix()])
        factors = (np.arange(len(design)) < len(self._axes.components)).astype(np.float32)
        self._path = PenalizedPath(design, batch.outcome, batch.weights, 0.0, factors, standardize=False)
        self._fixed, self._size, self._spread = fixed, len(design), batch.outcome.spread(weights)

    def levels(self, fit: int) -> range:
        variances = self._axes.variances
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
            solution = np.zeros((len(found), self._size))
            solution[:, used] = found
            on_axes, on_free = np.split(solution, [len(self._axes.components)], axis=1)
            rows = np.concatenate([self._shrunk.rows, self._free.rows])
            centres = np.concatenate([self._shrunk.centres, self._free.centres])
            inverse_scales = np.concatenate([self._shrunk.inverse_scales, self._free.inverse_scales])
            coefficients = np.hstack([self._axes.to_features(on_axes), on_free]) * inverse_scales
            order = np.argsort(rows)
            sds = 1 / inverse_scales[order].astype(np.float64)
            return rows[order], Linear(coefficients[:, order], intercepts - coefficients @ centres, sds)

        return in_features
