"""Metrics for binary and multiclass outcomes."""

from typing import cast

import numpy as np

from oncosieve.data.arrays import Floats, Mask
from oncosieve.data.classes import Classes, ClassResponse
from oncosieve.data.prediction import Prediction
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
            sizes.append((scored.patients(members), scored.patients(~members), scored.pairs(members, ~members)))
    if not areas:
        return UNDEFINED
    estimate = float(np.mean(areas))
    positives, negatives, pairs = 1 / np.mean(1 / np.array(sizes), axis=0)  # the rarest class sets the precision
    return Estimate(estimate, *intervals.newcombe(estimate, positives, negatives, scored.resampled, pairs, len(areas)))


def error(scored: Scored, wrong: Floats, rows: Mask) -> Estimate:
    rate = scored.mean(wrong, rows)
    return Estimate(rate, *intervals.wilson(rate, scored.patients(rows) / scored.inflation(wrong, calls=True)))


def balanced_error(scored: Scored, classes: Classes, wrong: Floats) -> Estimate:
    """The mean of the error rates of the classes that occur. Their margins add in squares (Newcombe 1998)."""
    rates = np.array([error(scored, wrong, classes.codes == code) for code in np.unique(classes.codes)])
    if len(rates) < 2:
        return UNDEFINED
    rate, (below, above) = rates[:, 0].mean(), np.linalg.norm(rates[:, 1:] - rates[:, :1], axis=0) / len(rates)
    return Estimate(float(rate), float(rate - below), float(rate + above))


def losses_by_truth(prediction: Prediction, costs: Floats | None = None) -> dict[str, Floats]:
    """What each prediction would lose if the truth were each class: classes x predictions.

    The Brier score is that of the positive class, or summed over several. Deviance is -2 log probability.
    """
    response = cast(ClassResponse, prediction.response)
    probabilities, calls = prediction.values[: len(response.labels)], response.predicted(prediction.values)
    squares = np.maximum(np.square(probabilities).sum(axis=0) + 1 - 2 * probabilities, 0)
    losses = {
        "error": 1 - np.eye(len(probabilities))[:, calls],
        "brier": squares / 2 if response.kind == "binary" else squares,
        "deviance": -2 * np.log(np.maximum(probabilities, LEAST_PROBABILITY)),
    }
    return losses if costs is None else losses | {"cost": costs[:, calls]}


def measure(scored: Scored, costs: Floats | None) -> dict[str, Estimate]:
    classes = cast(Classes, scored.outcome)
    truth = classes.codes, np.arange(len(classes.codes))
    possible = losses_by_truth(scored.prediction, costs)
    losses = {metric: table[truth] for metric, table in possible.items()}
    worst_brier = 1.0 if classes.kind == "binary" else 2.0
    found = {
        "auc": auc(scored, classes),
        "error": error(scored, losses["error"], classes.codes >= 0),
        "balanced_error": balanced_error(scored, classes, losses["error"]),
        "brier": scored.mean_loss(
            losses["brier"], bad_miss=min(0.8 * worst_brier, possible["brier"].max()), most=worst_brier
        ),
        "deviance": scored.mean_loss(losses["deviance"], bad_miss=min(-2 * np.log(0.02), possible["deviance"].max())),
    }
    if costs is not None:
        found["cost"] = scored.mean_loss(losses["cost"], bad_miss=costs.max(), most=costs.max(), calls=True)
    return found
