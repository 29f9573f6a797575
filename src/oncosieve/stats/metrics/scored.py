"""Predictions beside the truth, and the sums that metrics share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import Prediction
from oncosieve.stats import intervals

# Resampled losses depend on one another through their training sets, the more so the less stable the fits are.
# The factors on their variance were set by simulation: see docs/risk.md.
STABLE_INFLATION, UNMEASURED_INFLATION, MOST_INFLATION = 1.15, 2.5, 8.0
PER_INSTABILITY, PER_INSTABILITY_OF_CALLS = 0.6, 0.5
LEAST_LEFT_OUT = 0.04  # below it, training sets are too alike to show instability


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
    samples: Ints | None = None
    """Which sample the row is, where several fits have scored each."""
    left_out: float = 0.0
    """The share of the cohort that a fit was not trained on."""

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.units)) if self.weights is None else self.weights

    @property
    def loss_inflation(self) -> float:
        """The factor on a variance where the fits' instability cannot be measured."""
        return UNMEASURED_INFLATION if self.resampled else 1.0

    def between_fits(self, values: Floats) -> tuple[float, Floats] | None:
        """The variance of one sample's values, and each row's sample's mean. None if no sample was scored twice."""
        if self.samples is None or not (spare := len(values) - np.count_nonzero(counts := np.bincount(self.samples))):
            return None
        means = np.bincount(self.samples, values)[self.samples] / counts[self.samples]
        return float(np.square(values - means).sum() / spare), means

    def inflation(self, losses: Floats, calls: bool = False) -> float:
        """The factor on the variance of a mean loss, from how much one sample's loss differs between fits.

        That difference grows with the share left out of training, or with its root for `calls`, which jump.
        """
        if self.left_out < LEAST_LEFT_OUT or (spread := self.between_fits(losses)) is None:
            return self.loss_inflation
        variance, means = spread
        share = variance / max((losses if calls else means).var(), 1e-300)
        weight = PER_INSTABILITY_OF_CALLS / self.left_out**0.5 if calls else PER_INSTABILITY / self.left_out
        return float(min(STABLE_INFLATION + weight * share, MOST_INFLATION))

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

    def mean_loss(self, losses: Floats, bad_miss: float, most: float = np.inf, calls: bool = False) -> Estimate:
        mean, inflation = self.mean(losses), self.inflation(losses, calls)
        if calls and self.resampled:  # as for the error, one fit's calls set the variance, and not their average
            inflation *= max(losses.var() / max(self.by_unit(losses).var(), 1e-300), 1)
        return Estimate(mean, *intervals.mean_loss(mean, self.by_unit(losses), bad_miss, inflation, most))
