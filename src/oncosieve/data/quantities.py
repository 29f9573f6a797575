"""Continuous and count outcomes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oncosieve.core import families
from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import OutcomeKind, Response

LARGEST_LOG_RATE = 300.0  # so that even the square of a wild extrapolation stays finite


@dataclass(frozen=True)
class QuantityResponse(Response):
    """A prediction's one row is the value, or the expected count for one unit of exposure."""

    def values(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores, LARGEST_LOG_RATE)) if self.kind == "count" else scores

    def columns(self, values: Floats) -> dict[str, Any]:
        return {"predicted": values[0]}


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    observed: Floats
    kind: OutcomeKind = "continuous"

    @property
    def family(self) -> int:
        return families.GAUSSIAN

    @property
    def loss_data(self) -> Floats:
        return self.observed[None]

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("r2", "mse")

    @property
    def levels(self) -> Floats:
        """What samples are ordered by."""
        return self.observed

    @cached_property
    def strata(self) -> Ints:
        """Up to four groups by size, of at least ten samples each unless there are ties."""
        groups = min(max(len(self.observed) // 10, 1), 4)
        cuts = np.quantile(self.levels, np.arange(1, groups) / groups)
        return np.unique(cuts.searchsorted(self.levels), return_inverse=True)[1]

    @property
    def strata_names(self) -> tuple[str, ...]:
        groups = (self.levels[self.strata == group] for group in range(self.strata.max() + 1))
        return tuple(f"{group.min():.3g} to {group.max():.3g}" for group in groups)

    @property
    def response(self) -> Response:
        return QuantityResponse(self.kind, ())

    def null_scores(self, weights: Floats) -> Floats:
        return np.array([self.observed @ weights / weights.sum()])

    def regressors(self, weights: Floats) -> Floats:
        return self.observed[None] - self.null_scores(weights)

    def spread(self, weights: Floats) -> float:
        return float(np.sqrt(self.regressors(weights)[0] ** 2 @ weights / weights.sum())) or 1.0

    def expected(self, predicted: Floats) -> Floats:
        """What predictions say `observed` should be."""
        return predicted

    def unit_deviances(self, predicted: Floats) -> Floats:
        return (self.observed - predicted) ** 2

    def columns(self) -> dict[str, Any]:
        return {"observed": self.observed}


@dataclass(frozen=True, eq=False, kw_only=True)
class Count(Continuous):
    """Poisson counts. Scores are log rates, to which the log of the exposure is the offset."""

    exposure: Floats
    kind: OutcomeKind = "count"

    @property
    def family(self) -> int:
        return families.POISSON

    @cached_property
    def loss_data(self) -> Floats:
        return np.array([self.observed, self.exposure])

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("r2", "deviance", "mse")

    @property
    def levels(self) -> Floats:
        return self.observed / self.exposure

    def null_scores(self, weights: Floats) -> Floats:
        return np.log([max(float(self.observed @ weights), 1e-9) / (self.exposure @ weights)])

    def regressors(self, weights: Floats) -> Floats:
        """The log of observed over expected. Half a count on each side keeps zeros finite."""
        return np.log((self.observed + 0.5) / (self.expected(np.exp(self.null_scores(weights))) + 0.5))[None]

    def spread(self, weights: Floats) -> float:
        return float(self.observed @ weights / weights.sum()) or 1.0

    def expected(self, predicted: Floats) -> Floats:
        return predicted * self.exposure

    def unit_deviances(self, predicted: Floats) -> Floats:
        expected = np.maximum(self.expected(predicted), 1e-300)
        ratio = np.where(self.observed > 0, self.observed / expected, 1)
        return 2 * (self.observed * np.log(ratio) - self.observed + expected)

    def columns(self) -> dict[str, Any]:
        return {"observed": self.observed, "exposure": self.exposure}
