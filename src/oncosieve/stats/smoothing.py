"""Smooth curves through many points."""

import numpy as np

from oncosieve.data.arrays import Floats


def natural_spline(points: Floats, size: int, at: Floats | None = None) -> Floats:
    """A basis of `size` columns for natural cubic splines, constants included, with knots at the points' quantiles."""
    knots = np.unique(np.quantile(points, np.linspace(0, 1, size)))
    span = np.ptp(knots) or 1.0
    places, knots = ((points if at is None else at) - knots[0]) / span, (knots - knots[0]) / span
    cubes = np.maximum(places[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones(len(places)), places, slopes[:, :-1] - slopes[:, -1:]])[:, : len(knots)]
