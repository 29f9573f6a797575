"""Metrics for binary and multiclass outcomes."""

from typing import cast

import numpy as np

from oncosieve.data.arrays import Mask
from oncosieve.data.classes import Classes, ClassResponse
from oncosieve.stats import intervals
from oncosieve.stats.metrics.scored import UNDEFINED, Estimate, Scored

LEAST_PROBABILITY = 1e-15


def auc(scored: Scored, classes: Classes) -> Estimate:
    """For several classes, the mean of each against the rest."""
    areas, sizes = [], []
    for code in range(len(classes.labels) - classes.outputs, len(classes.labels)):
        members = classes.codes == code
        if (area := scored.area(scored.prediction.values[code], members)) is not None:
            areas.append(area)
            sizes.append((scored.patients(members), scored.patients(~members)))
    if not areas:
        return UNDEFINED
    estimate = float(np.mean(areas))
    positives, negatives = 1 / np.mean(1 / np.array(sizes), axis=0)  # harmonic: the rarest class sets the precision
    return Estimate(estimate, *intervals.newcombe(estimate, positives, negatives, scored.auc_inflation))


def error(scored: Scored, wrong: Mask) -> Estimate:
    rate = float(wrong.mean())
    return Estimate(rate, *intervals.wilson(rate, scored.patients() / scored.loss_inflation))


def balanced_error(scored: Scored, classes: Classes, wrong: Mask) -> Estimate:
    """The mean of the error rates of the classes that occur."""
    members = [classes.codes == code for code in np.unique(classes.codes)]
    if len(members) < 2:
        return UNDEFINED
    rate = float(np.mean([wrong[rows].mean() for rows in members]))
    trials = len(members) ** 2 / sum(1 / scored.patients(rows) for rows in members)
    return Estimate(rate, *intervals.wilson(rate, trials / scored.loss_inflation))


def brier(scored: Scored, classes: Classes) -> Estimate:
    """Squared error of the positive class's probability; for several classes, summed over them all."""
    most = 1.0 if classes.kind == "binary" else 2.0
    squares = np.square(scored.prediction.values[: len(classes.labels)] - classes.indicators).sum(axis=0) * most / 2
    return scored.mean_loss(squares, bad_miss=0.8 * most, most=most)


def deviance(scored: Scored, classes: Classes) -> Estimate:
    """Minus twice the mean log probability of the true class."""
    of_truth = (scored.prediction.values[: len(classes.labels)] * classes.indicators).sum(axis=0)
    return scored.mean_loss(-2 * np.log(np.maximum(of_truth, LEAST_PROBABILITY)), bad_miss=-2 * np.log(0.02))


def measure(scored: Scored) -> dict[str, Estimate]:
    classes, response = cast(Classes, scored.outcome), cast(ClassResponse, scored.prediction.response)
    wrong = response.predicted(scored.prediction.values) != classes.codes
    return {
        "auc": auc(scored, classes),
        "error": error(scored, wrong),
        "balanced_error": balanced_error(scored, classes, wrong),
        "brier": brier(scored, classes),
        "deviance": deviance(scored, classes),
    }
