"""Partial dependence: the mean score when every sample is given the same value of one variable."""

from typing import Any

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.models.trees.categories import Variables
from oncosieve.models.trees.predictors import Ensemble

LEADERS, VARIABLES, POINTS, MOST_SAMPLES = 20, 4, 15, 150


def leaders(importance: Floats) -> Ints:
    return np.argsort(-importance, kind="stable")[: min(LEADERS, int(np.count_nonzero(importance > 0)))]


def evenly(samples: Ints, most: int) -> Ints:
    return samples[np.linspace(0, len(samples) - 1, min(most, len(samples))).astype(np.int64)]


def partial_dependence(
    predictor: Ensemble, rows: Ints, variables: Variables, training: Ints, importance: Floats
) -> list[dict[str, Any]]:
    """For the variables of greatest importance, which the first row of each holds."""
    found, values = [], variables.source.values[np.ix_(rows, evenly(training, MOST_SAMPLES))]
    for head in leaders(importance)[:VARIABLES]:
        own, levels = predictor.heads == head, variables.levels(rows[head])
        observed, shares = variables.source.values[rows[head], training], np.linspace(0.02, 0.98, POINTS)
        points = np.unique(np.quantile(observed, shares, method="nearest"))
        kept, scores = values[own], []
        for setting in np.eye(len(levels) + 1)[:, 1:, None] if levels else points:
            values[own] = setting
            scores.append(predictor.scores(values).mean(axis=1))
        values[own] = kept
        grid = ["reference", *levels] if levels else points.tolist()
        found.append({"feature": variables.name(rows[head]), "grid": grid, "scores": np.transpose(scores).tolist()})
    return found
