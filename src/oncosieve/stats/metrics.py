"""Metrics of held-out predictions, with their intervals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.data.outcome import Classes, Outcome
from oncosieve.data.prediction import Prediction
from oncosieve.stats import intervals

# Cross-validated losses are dependent through their overlapping training sets. These factors on the variance gave at
# least 90% coverage in simulation.
CV_LOSS_INFLATION, CV_AUC_INFLATION = 2.0, 3.0
LEAST_PROBABILITY = 1e-15


class Estimate(NamedTuple):
    estimate: float
    lower: float
    upper: float


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Scored:
    """Predictions beside the truth, one for each row. A sample may have several rows."""

    prediction: Prediction
    outcome: Outcome
    units: Ints
    fits: Ints
    """Which fitted model scored the row. Scores of different fits are never compared."""
    resampled: bool

    @property
    def classes(self) -> Classes:
        return cast(Classes, self.outcome)

    @property
    def loss_inflation(self) -> float:
        return CV_LOSS_INFLATION if self.resampled else 1.0

    def patients(self, rows: Mask | slice = slice(None)) -> float:
        """Kish's effective number of independent units among the rows."""
        sizes = np.bincount(self.units[rows]).astype(np.float64)
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    def by_unit(self, losses: Floats) -> Floats:
        """Each unit's mean loss, stretched about the overall mean by its share of the rows."""
        sizes = np.bincount(self.units)
        excess = np.bincount(self.units, losses - losses.mean())[sizes > 0]
        return np.asarray(losses.mean() + excess / sizes[sizes > 0].mean())

    def contrasts(self) -> Iterator[tuple[Floats, Mask]]:
        """Each class's probability and members, against the rest. Two classes make only one contrast."""
        classes = self.classes
        for code in range(1 if classes.kind == "binary" else 0, len(classes.labels)):
            yield self.prediction.values[code], classes.codes == code


def within_fits(scores: Floats, positive: Mask, fits: Ints) -> Iterator[tuple[Floats, Floats]]:
    """The sorted scores of the positives and of the negatives, for each fit that has both."""
    order = np.lexsort((scores, fits))
    for rows in np.split(order, np.flatnonzero(np.diff(fits[order])) + 1):
        if 0 < positive[rows].sum() < len(rows):
            yield scores[rows[positive[rows]]], scores[rows[~positive[rows]]]


def auc(scored: Scored) -> Estimate:
    """Concordant pairs, summed within fits; ties count half. For several classes, the mean of each against the rest."""
    areas, sizes = [], []
    for scores, positive in scored.contrasts():
        concordant, pairs = 0.0, 0
        for positives, negatives in within_fits(scores, positive, scored.fits):
            concordant += (negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")).sum() / 2
            pairs += len(positives) * len(negatives)
        if pairs:
            areas.append(concordant / pairs)
            sizes.append((scored.patients(positive), scored.patients(~positive)))
    if not areas:
        return UNDEFINED
    estimate = float(np.mean(areas))
    # Harmonic means: the rarest class sets the precision.
    positives_count, negatives_count = 1 / np.mean(1 / np.array(sizes), axis=0)
    inflation = CV_AUC_INFLATION if scored.resampled else 1.0
    return Estimate(estimate, *intervals.newcombe(estimate, positives_count, negatives_count, inflation))


def error(scored: Scored) -> Estimate:
    rate = float(np.mean(scored.prediction.predicted != scored.classes.codes))
    return Estimate(rate, *intervals.wilson(rate, scored.patients() / scored.loss_inflation))


def balanced_error(scored: Scored) -> Estimate:
    """The mean of the error rates of the classes that occur."""
    codes = scored.classes.codes
    members, wrong = [codes == code for code in np.unique(codes)], scored.prediction.predicted != codes
    if len(members) < 2:
        return UNDEFINED
    rate = float(np.mean([wrong[rows].mean() for rows in members]))
    trials = len(members) ** 2 / sum(1 / scored.patients(rows) for rows in members)
    return Estimate(rate, *intervals.wilson(rate, trials / scored.loss_inflation))


def _mean_loss(scored: Scored, losses: Floats, bad_miss: float, most: float = np.inf) -> Estimate:
    mean = float(losses.mean())
    return Estimate(mean, *intervals.mean_loss(mean, scored.by_unit(losses), bad_miss, scored.loss_inflation, most))


def brier(scored: Scored) -> Estimate:
    """Squared error of the positive class's probability; for several classes, summed over them all."""
    most = 1.0 if scored.classes.kind == "binary" else 2.0
    squares = np.square(scored.prediction.values - scored.classes.indicators).sum(axis=0) * most / 2
    return _mean_loss(scored, squares, bad_miss=0.8 * most, most=most)


def deviance(scored: Scored) -> Estimate:
    """Minus twice the mean log probability of the true class."""
    of_truth = (scored.prediction.values * scored.classes.indicators).sum(axis=0)
    return _mean_loss(scored, -2 * np.log(np.maximum(of_truth, LEAST_PROBABILITY)), bad_miss=-2 * np.log(0.02))


METRICS: dict[str, Callable[[Scored], Estimate]] = {
    metric.__name__: metric for metric in (auc, error, balanced_error, brier, deviance)
}


def measure(scored: Scored) -> dict[str, Estimate]:
    return {name: METRICS[name](scored) for name in scored.outcome.metrics}
