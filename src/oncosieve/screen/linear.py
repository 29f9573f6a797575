"""A linear model for each feature, with the feature as the response."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oncosieve.data.arrays import Floats, Matrix, chunks
from oncosieve.screen.design import Design
from oncosieve.stats.moments import ROUNDING, weighted_sums

FEATURES_FOR_RATIO = 2_000


@dataclass(frozen=True, eq=False)
class Fits:
    coefficients: Floats
    """Tested terms x features."""
    unscaled: Floats
    """Their covariance for unit variance: features, or one for all, x terms x terms."""
    explained: Floats
    residual: Floats
    """Sums of squares, both 0 for a feature that does not vary."""
    tested_df: Floats | int
    df: Floats | float


class LinearModel:
    """Terms to test after nuisance terms, under one weighting of the samples. Terms are rows."""

    def __init__(self, tested: Floats, nuisance: Floats, weights: Floats, absorbed: int = 0) -> None:
        roots = np.sqrt(weights)
        _, sizes, directions = np.linalg.svd(nuisance * roots, full_matrices=False)
        basis = directions[sizes > 1e-9 * sizes[0]]
        left = tested * roots - (tested * roots) @ basis.T @ basis
        left[np.linalg.norm(left, axis=1) <= 1e-6 * np.linalg.norm(tested * roots, axis=1)] = 0
        self.weights = weights
        self.projections: Floats = np.vstack([left, basis]) * roots
        self.unscaled: Floats = np.linalg.pinv(left @ left.T, rcond=1e-10)
        self.tested_df = round(float(np.trace(self.unscaled @ left @ left.T)))
        self.df = float(weights.sum()) - len(basis) - self.tested_df - absorbed

    def fits(self, products: Floats, unexplained: Floats) -> Fits:
        coefficients = np.where(unexplained > 0, self.unscaled @ products, 0)
        explained = (coefficients * products).sum(axis=0)
        residual = np.maximum(unexplained - explained, ROUNDING * unexplained)
        return Fits(coefficients, self.unscaled[None], explained, residual, self.tested_df, self.df)


def fit_models(values: Matrix, models: Sequence[LinearModel]) -> list[Fits]:
    """Fit every model to every feature in one pass over a matrix without gaps."""
    starts = np.cumsum([0, *(len(model.projections) for model in models[:-1])])
    terms = len(models[0].unscaled)
    tested = starts[:, None] + np.arange(terms)
    products, unexplained = np.empty((len(models), terms, len(values))), np.empty((len(models), len(values)))
    projections = np.vstack([model.projections for model in models])
    for rows, sums, squares in weighted_sums(values, projections, np.array([model.weights for model in models])):
        products[:, :, rows] = sums[tested]
        sums[tested] = 0
        left = squares - np.add.reduceat(sums * sums, starts)
        unexplained[:, rows] = np.where(left > ROUNDING * squares, left, 0)
    return [model.fits(*sums) for model, *sums in zip(models, products, unexplained, strict=True)]


def fit_linear(values: Matrix, design: Design, weigh: Callable[[Matrix], Floats] | None = None) -> Fits:
    """Each feature on its observed values. `weigh` gives the precision of each value of some features."""
    if weigh or design.precisions is not None or np.isnan(values.min()):
        parts = [_weighted(values[rows], design, weigh) for rows in chunks(len(values), len(design), cells=1 << 16)]
        coefficients, *others = map(np.concatenate, zip(*parts, strict=True))
        return Fits(coefficients.T, *others)
    if design.paired:
        values = np.vstack([design.centred(values[rows]).astype(np.float32) for rows in chunks(*values.shape)])
    ones = np.ones(len(design))
    model = LinearModel(design.tested, np.vstack([ones, design.nuisance]), ones, design.sets[-1])
    return fit_models(values, [model])[0]


def with_precisions(design: Design, values: Matrix) -> Design:
    """A mean of more samples varies less, by as much as one observation's samples differ. `values` are the samples'.

    The features share one ratio of that variance to the residual one: their median.
    """
    if design.sizes.min() == design.sizes.max():
        return design
    some = values[:: -(-len(values) // FEATURES_FOR_RATIO)]
    fits = fit_linear(means := design.observed(some), design)
    deviations = some.take(design.samples, axis=1) - means.repeat(design.sizes, axis=1)
    df = (deviations == deviations).sum(axis=1) - (means == means).sum(axis=1)
    if not (usable := (fits.residual > 0) & (fits.df > 0) & (df > 0)).any():
        return design
    within = np.nansum(deviations**2, axis=1) / np.maximum(df, 1)
    ratio, shares = np.median((within * fits.df)[usable] / fits.residual[usable]), 1 / design.sizes
    return replace(design, precisions=1 / (1 + min(ratio, 1 / shares.mean()) * (shares - shares.mean())))


def _weighted(values: Matrix, design: Design, weigh: Callable[[Matrix], Floats] | None) -> tuple[Floats, ...]:
    """Sweeps the normal equations of all the features at once."""
    seen, terms, first = ~np.isnan(values), np.vstack([design.nuisance, design.tested]), len(design.nuisance)
    weights, size = np.where(seen, weigh(values) if weigh else 1.0, 0) * design.weights, len(terms)
    centred = np.where(seen, design.centred(values, weights), 0)
    table = np.empty((len(values), size + 1, size + 1))
    for term in range(size):
        table[:, term, :size] = weights @ (terms * terms[term]).T
    wholes = np.einsum("fii->fi", table)[:, :size].copy()
    totals = np.add.reduceat(weights, design.starts, axis=1)
    sums = (
        np.add.reduceat(weights[:, None] * terms, design.starts, 2) if design.paired else (weights @ terms.T)[..., None]
    )
    table[:, :size, :size] -= (sums / np.maximum(totals, 1e-300)[:, None]) @ sums.transpose(0, 2, 1)
    table[:, size, :size] = table[:, :size, size] = (weights * centred) @ terms.T
    table[:, size, size] = np.einsum("fi,fi,fi->f", weights, centred, centred)
    floor = ROUNDING * totals.sum(axis=1) * np.fmax.reduce(np.abs(values), axis=1).astype(np.float64) ** 2
    free = np.empty((len(values), size), bool)
    for term in range(size):
        if term == first:
            unexplained = np.where(table[:, size, size] > floor, table[:, size, size], 0)
        free[:, term] = table[:, term, term] > 1e-9 * wholes[:, term]
        inverse = 1 / np.where(free[:, term], table[:, term, term], np.inf)
        scaled = table[:, term] * inverse[:, None]
        table -= table[:, :, term, None] * scaled[:, None]
        table[:, term], table[:, :, term], table[:, term, term] = scaled, scaled, -inverse
    residual = np.clip(table[:, size, size], ROUNDING * unexplained, unexplained)
    df = seen.sum(axis=1) - np.count_nonzero(totals, axis=1) - free.sum(axis=1)
    coefficients = table[:, size, first:size] * (unexplained > 0)[:, None]
    return coefficients, -table[:, first:size, first:size], unexplained - residual, residual, free[:, first:].sum(1), df
