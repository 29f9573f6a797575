"""Per-feature sums over many weightings of the samples, in one pass over the matrix."""

from collections.abc import Iterator

import numpy as np

from oncosieve.data.arrays import Floats, Matrix, chunks

# A variance this small against the squared mean is rounding, even in double precision.
ROUNDING = 1e-13


def weighted_sums(values: Matrix, linear: Floats, squared: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
    """For a few features at a time: `linear @ x` and `squared @ x**2`, in double precision."""
    for rows in chunks(len(values), max(values.shape[1], len(linear)), cells=1 << 16):
        part = values[rows].astype(np.float64)
        sums = linear @ part.T
        yield rows, sums, squared @ np.square(part, out=part).T


def centres_and_inverse_scales(values: Matrix, weights: Floats) -> tuple[Matrix, Matrix]:
    """Each feature's mean and 1 / SD (divisor n) under each row of `weights`. A constant feature gets 0."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    centres = np.empty((len(weights), len(values)), np.float32)
    inverse_scales = np.empty_like(centres)
    for rows, means, squares in weighted_sums(values, shares, shares):
        variances = squares - means * means
        variances[variances <= ROUNDING * squares] = np.inf
        centres[:, rows], inverse_scales[:, rows] = means, 1 / np.sqrt(variances)
    return centres, inverse_scales


def row_medians(rows: Matrix) -> Matrix:
    """The median of each row's observed values; NaN where it has none."""
    ordered = np.sort(rows, axis=1)  # missing values go last
    observed = rows.shape[1] - np.isnan(ordered).sum(axis=1)
    middle = np.take_along_axis(ordered, np.stack([(observed - 1) // 2, observed // 2], axis=1), axis=1)
    return np.asarray(middle.mean(axis=1, dtype=np.float64), np.float32)


def row_moments(rows: Matrix) -> tuple[Floats, Floats]:
    """The mean and variance (divisor n - 1) of each row's observed values; NaN where there are too few."""
    missing = np.isnan(rows)
    part = rows.astype(np.float64)
    part[missing] = 0
    observed = rows.shape[1] - missing.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = part.sum(axis=1) / observed
        part -= means[:, None]
        part[missing] = 0
        return means, np.square(part, out=part).sum(axis=1) / np.maximum(observed - 1, 0)
