"""What this family's methods share: each training set is cut out, and solved on its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.data.block import Block
from oncosieve.data.outcome import Outcome
from oncosieve.errors import InputError
from oncosieve.fitting.glm import PRIOR_SD
from oncosieve.fitting.likelihood import Likelihood
from oncosieve.models.learner import Batch, Fitted, Learner, Sweep
from oncosieve.settings import Real


@dataclass(frozen=True, eq=False)
class Training:
    """One fit's samples, and no others."""

    block: Block
    samples: Ints
    covariates: Mask
    likelihood: Likelihood
    units: Ints
    seed: int

    def values(self, rows: Ints | slice = slice(None)) -> Floats:
        """Copied anew at each call, since a batch holds many training sets at once."""
        return self.block.values[rows].take(self.samples, axis=1).astype(np.float64)


class Solver(ABC):
    """One training set's models, by level."""

    @abstractmethod
    def fitted(self, level: int) -> Fitted: ...

    def details(self, level: int, screened: bool) -> dict[str, Any]:
        return {}


class Flexible(Learner, ABC):
    prior_sd: Real = Field(default=PRIOR_SD, gt=0, le=1000)
    """Of a normal prior on the effect of one SD of a term, which keeps it finite where classes separate. Least
    squares has none."""
    mixes_resamples = True

    @property
    @abstractmethod
    def most_features(self) -> int: ...

    def check(self, outcome: Outcome, features: int) -> None:
        if features > self.most_features:
            raise InputError(
                f"`{self.method}` can take {self.most_features:,} features, covariates included, but there are "
                f"{features:,}. Set `top` below that, or leave it out for the default."
            )

    def branches(self) -> list[range]:
        return [range(1)]

    def setting(self, level: int) -> dict[str, float]:
        return {}

    @abstractmethod
    def solver(self, training: Training) -> Solver: ...

    def sweep(self, batch: Batch) -> Sweep:
        return _EachAlone(self, batch)


class _EachAlone(Sweep):
    patience = 4  # an interaction may need three terms before it gains anything

    def __init__(self, learner: Flexible, batch: Batch) -> None:
        self._learner, self._batch, self._solvers = learner, batch, []
        for weights, seed in zip(batch.weights, batch.seeds, strict=True):
            used = np.flatnonzero(weights)
            likelihood = Likelihood(batch.outcome.take(used), weights[used])
            training = Training(batch.block, used, batch.unpenalized, likelihood, batch.units[used], seed)
            self._solvers.append(learner.solver(training))
        self._scores = np.zeros((len(batch.weights), batch.outcome.outputs, len(batch.units)))
        self._fitted: dict[int, Fitted] = {}

    def branches(self, fit: int) -> list[range]:
        return self._learner.branches()

    def setting(self, level: int) -> dict[str, float]:
        return self._learner.setting(level)

    def advance(self, level: int, fits: Ints) -> Floats:
        for fit in fits:
            rows, predictor = self._fitted[fit] = self._solvers[fit].fitted(level)
            self._scores[fit] = predictor.scores(self._batch.block.values[rows])
        return self._scores

    def freeze(self, fit: int) -> Callable[[], Fitted]:
        fitted = self._fitted[fit]
        return lambda: fitted

    def details(self, level: int) -> dict[str, Any]:
        screened = self._batch.screened
        return {"screened": screened, **self._solvers[0].details(level, screened)}
