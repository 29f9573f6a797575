"""Moderated t and F: per-feature linear models with limma's empirical Bayes variances (Smyth 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Matrix
from oncosieve.stats.moments import ROUNDING, weighted_sums


class LinearModel:
    """Terms to test after nuisance terms, under one weighting of the samples. Terms are rows."""

    def __init__(self, tested: Floats, nuisance: Floats, weights: Floats) -> None:
        roots = np.sqrt(weights)
        _, sizes, directions = np.linalg.svd(nuisance * roots, full_matrices=False)
        basis = directions[sizes > 1e-9 * sizes[0]]
        left = tested * roots - (tested * roots) @ basis.T @ basis
        left[np.linalg.norm(left, axis=1) <= 1e-9 * np.linalg.norm(tested * roots, axis=1)] = 0
        self.weights = weights
        self.projections: Floats = np.vstack([left, basis]) * roots
        self.unscaled_covariance: Floats = np.linalg.pinv(left @ left.T, rcond=1e-10)
        self.tested_df = round(float(np.trace(self.unscaled_covariance @ left @ left.T)))
        self.residual_df = float(weights.sum()) - len(basis) - self.tested_df


@dataclass(frozen=True, eq=False)
class ModeratedFit:
    coefficients: Floats
    """Tested terms x features."""
    f_statistics: Floats
    """0 for a feature that does not vary."""
    variances: Floats
    """Posterior residual variances."""
    df: float


def _inverse_trigamma(value: float) -> float:
    from scipy.special import polygamma

    root = 0.5 + 1 / value
    for _ in range(100):  # Newton's method on 1 / trigamma, which is nearly linear
        trigamma = polygamma(1, root)
        step = trigamma * (1 - trigamma / value) / polygamma(2, root)
        root += step
        if abs(step) < 1e-10 * root:
            break
    return float(root)


def variance_prior(variances: Floats, df: float) -> tuple[float, float]:
    """The scale and degrees of freedom of the prior, from the moments of the log variances."""
    from scipy.special import digamma, polygamma

    if len(variances) < 2 or df < 1:
        return 1.0, 0.0
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1.0))
    logs = np.log(variances) - digamma(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - polygamma(1, df / 2)
    if excess <= 0:
        return float(variances.mean()), np.inf
    half_df = _inverse_trigamma(excess)
    return float(np.exp(logs.mean() + digamma(half_df) - np.log(half_df))), 2 * half_df


def fit_moderated(values: Matrix, models: Sequence[LinearModel]) -> list[ModeratedFit]:
    """Fit every model to every feature in one pass over the matrix."""
    starts = np.cumsum([0, *(len(model.projections) for model in models[:-1])])
    terms = len(models[0].unscaled_covariance)
    tested = starts[:, None] + np.arange(terms)
    products, unexplained = np.empty((len(models), terms, len(values))), np.empty((len(models), len(values)))
    projections = np.vstack([model.projections for model in models])
    for rows, sums, squares in weighted_sums(values, projections, np.array([model.weights for model in models])):
        products[:, :, rows] = sums[tested]
        sums[tested] = 0
        left = squares - np.add.reduceat(sums * sums, starts)
        unexplained[:, rows] = np.where(left > ROUNDING * squares, left, 0)
    return [_moderate(*each) for each in zip(models, products, unexplained, strict=True)]


def _moderate(model: LinearModel, products: Floats, unexplained: Floats) -> ModeratedFit:
    varies = unexplained > 0  # a constant feature says nothing about the others' variances
    coefficients = np.where(varies, model.unscaled_covariance @ products, 0)
    explained = (coefficients * products).sum(axis=0)
    df = max(model.residual_df, 1.0)
    variances = np.maximum(unexplained - explained, ROUNDING * unexplained) / df
    prior, prior_df = variance_prior(variances[varies], model.residual_df)
    shrinkage = 1 - df / (df + prior_df)
    variances += shrinkage * (prior - variances)
    f_statistics = np.divide(explained, max(model.tested_df, 1) * variances, where=varies, out=np.zeros_like(explained))
    return ModeratedFit(coefficients, f_statistics, variances, min(df + prior_df, df * max(varies.sum(), 1)))
