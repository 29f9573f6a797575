"""Predictions beside the truth, and the sums that metrics share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import Prediction
from oncosieve.stats import intervals

# Cross-validated losses are dependent through their overlapping training sets, which these factors on the variance
# allow for.
CV_LOSS_INFLATION, CV_AUC_INFLATION = 2.0, 3.0


class Estimate(NamedTuple):
    estimate: float
    lower: float
    upper: float


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Scored:
    """One row for each prediction. A sample may have several rows."""

    prediction: Prediction
    outcome: Outcome
    units: Ints
    fits: Ints
    """Which fitted model scored the row. Scores of different fits are never compared."""
    resampled: bool

    @property
    def loss_inflation(self) -> float:
        return CV_LOSS_INFLATION if self.resampled else 1.0

    @property
    def auc_inflation(self) -> float:
        return CV_AUC_INFLATION if self.resampled else 1.0

    def patients(self, weights: Mask | Floats | None = None) -> float:
        """Kish's effective number of independent units among the weighted rows."""
        sizes = np.bincount(self.units, weights).astype(np.float64)
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    def by_unit(self, losses: Floats) -> Floats:
        """Each unit's mean loss, stretched about the overall mean by its share of the rows."""
        sizes = np.bincount(self.units)
        excess = np.bincount(self.units, losses - losses.mean())[sizes > 0]
        return np.asarray(losses.mean() + excess / sizes[sizes > 0].mean())

    def by_fit(self) -> Iterator[Ints]:
        order = np.argsort(self.fits, kind="stable")
        return iter(np.split(order, np.flatnonzero(np.diff(self.fits[order])) + 1))

    def area(self, scores: Floats, positive: Mask, weights: Floats | None = None) -> float | None:
        """The AUC from concordant pairs summed within fits, ties counting half. None if there is no pair."""
        weights = np.ones(len(scores)) if weights is None else weights
        concordant, pairs = 0.0, 0.0
        for rows in self.by_fit():
            rows = rows[np.argsort(scores[rows])]
            cases, controls = rows[positive[rows]], rows[~positive[rows]]
            below = np.append(0, weights[controls].cumsum())
            beaten = sum(below[scores[controls].searchsorted(scores[cases], side)] for side in ("left", "right"))
            concordant += float(weights[cases] @ beaten) / 2
            pairs += weights[cases].sum() * below[-1]
        return min(float(concordant / pairs), 1.0) if pairs else None

    def mean_loss(self, losses: Floats, bad_miss: float, most: float = np.inf) -> Estimate:
        mean = float(losses.mean())
        return Estimate(mean, *intervals.mean_loss(mean, self.by_unit(losses), bad_miss, self.loss_inflation, most))
