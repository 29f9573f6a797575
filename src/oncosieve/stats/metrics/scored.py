"""Predictions beside the truth, and the sums that metrics share."""

from dataclasses import dataclass
from functools import cached_property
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
    weights: Floats | None = None
    """Positive. A pair of rows weighs the product of theirs."""

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.units)) if self.weights is None else self.weights

    @property
    def loss_inflation(self) -> float:
        return CV_LOSS_INFLATION if self.resampled else 1.0

    @property
    def auc_inflation(self) -> float:
        return CV_AUC_INFLATION if self.resampled else 1.0

    def mean(self, losses: Floats | Mask, rows: Mask | slice = slice(None)) -> float:
        return float(losses[rows] @ self.row_weights[rows] / self.row_weights[rows].sum())

    def patients(self, weights: Mask | Floats | float = 1.0) -> float:
        """Kish's effective number of independent units among the weighted rows."""
        sizes = np.bincount(self.units, self.row_weights * weights)
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    def by_unit(self, losses: Floats) -> Floats:
        """Each unit's mean loss, stretched about the overall mean by its share of the rows."""
        sizes, mean = np.bincount(self.units, self.row_weights), self.mean(losses)
        excess = np.bincount(self.units, self.row_weights * (losses - mean))[sizes > 0]
        return np.asarray(mean + excess / sizes[sizes > 0].mean())

    def area(self, scores: Floats, positive: Mask, weights: Floats | None = None) -> float | None:
        """The AUC from concordant pairs summed within fits, ties counting half. None if there is no pair."""
        weights = self.row_weights if weights is None else self.row_weights * weights
        starts = self.fits * len(scores)
        keys = starts + np.unique(scores, return_inverse=True)[1]
        controls = np.flatnonzero(~positive)[np.argsort(keys[~positive])]
        edges = np.array([starts, keys, keys + 1, starts + len(scores)])[:, positive]
        before, below, up_to, after = np.append(0, weights[controls].cumsum())[keys[controls].searchsorted(edges)]
        if not (pairs := weights[positive] @ (after - before)):
            return None
        return float(np.clip(weights[positive] @ ((below + up_to) / 2 - before) / pairs, 0, 1))

    def pairs(self, positive: Mask, negative: Mask) -> float:
        """How many pairs the fits hold. Leaving pairs out forms far fewer than there are."""
        cases, controls = (np.bincount(self.fits, rows) for rows in (positive, negative))
        return float(cases @ controls)

    def mean_loss(self, losses: Floats, bad_miss: float, most: float = np.inf) -> Estimate:
        mean = self.mean(losses)
        return Estimate(mean, *intervals.mean_loss(mean, self.by_unit(losses), bad_miss, self.loss_inflation, most))
