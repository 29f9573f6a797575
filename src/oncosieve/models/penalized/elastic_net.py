"""The lasso and the elastic net."""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.path import STEP, PenalizedPath
from oncosieve.models.learner import Batch, Fitted, Learner, Sweep
from oncosieve.models.linear import Linear
from oncosieve.settings import Real

LEVELS_WHEN_WIDE, LEVELS_WHEN_TALL = 100, 200  # down to 1e-2 and 1e-4 of the first penalty, as in glmnet


class Lasso(Learner):
    """L1-penalized regression: a short list of features."""

    method: str = "lasso"
    penalty: Real | None = Field(default=None, gt=0)
    """glmnet's lambda. By default, the one with the least inner cross-validated deviance."""
    mixes_resamples = True

    def sweep(self, batch: Batch) -> Sweep:
        return _PathSweep(batch, 1.0, self.penalty)


class ElasticNet(Lasso):
    """A mix of L1 and L2 penalties, which keeps correlated features together."""

    method: str = "elastic_net"
    mixing: Real = Field(default=0.5, ge=0.01, le=1)
    """glmnet's alpha: the L1 share of the penalty."""

    def sweep(self, batch: Batch) -> Sweep:
        return _PathSweep(batch, self.mixing, self.penalty)


class _PathSweep(Sweep):
    patience = 12

    def __init__(self, batch: Batch, mixing: float, fixed: float | None) -> None:
        factors = (~batch.unpenalized).astype(np.float32)
        self._path = PenalizedPath(batch.block.values, batch.outcome, batch.weights, mixing, factors)
        self._wide = np.count_nonzero(batch.weights, axis=1) < len(factors)
        self._mixing, self._fixed = mixing, fixed

    def levels(self, fit: int) -> range:
        if self._fixed:
            return range(1)
        empty = math.floor(math.log(self._path.entry_levels[fit] / self._mixing, STEP))
        return range(empty, empty + (LEVELS_WHEN_WIDE if self._wide[fit] else LEVELS_WHEN_TALL) + 1)

    def setting(self, level: int) -> dict[str, float]:
        return {"penalty": self._fixed or STEP**level}

    def advance(self, level: int, fits: Ints) -> Floats:
        self._path.descend(self.setting(level)["penalty"], fits)
        return self._path.scores

    def freeze(self, fit: int) -> Callable[[], Fitted]:
        rows, coefficients, intercepts = self._path.solution(fit)
        sds = 1 / self._path.inverse_scales[fit, rows].astype(np.float64)
        return lambda: (rows, Linear(coefficients, intercepts, sds))
