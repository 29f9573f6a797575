"""The model that reads no feature."""

from collections.abc import Callable

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.models.learner import Batch, Fitted, Learner, Sweep
from oncosieve.models.linear import Linear


def constant(intercepts: Floats) -> Fitted:
    return np.empty(0, np.int64), Linear(np.empty((len(intercepts), 0)), intercepts, np.empty(0))


class Baseline(Learner):
    """Predicts the same for everyone: the training samples' class shares, mean or survival curve."""

    method: str = "baseline"
    mixes_resamples = True

    def sweep(self, batch: Batch) -> Sweep:
        return _Constants(batch)


class _Constants(Sweep):
    def __init__(self, batch: Batch) -> None:
        self._intercepts = np.array([batch.outcome.null_scores(row) for row in batch.weights])
        self._samples = batch.weights.shape[1]
        self._outcome = batch.outcome

    def degrees_of_freedom(self, fit: int) -> float:
        kind = self._outcome.kind  # Cox has no intercept, and one class's logit is redundant
        return 0 if kind == "survival" else self._outcome.outputs - (kind == "multiclass")

    def advance(self, level: int, fits: Ints) -> Floats:
        return np.repeat(self._intercepts[:, :, None], self._samples, axis=2)

    def freeze(self, fit: int) -> Callable[[], Fitted]:
        return lambda: constant(self._intercepts[fit])
