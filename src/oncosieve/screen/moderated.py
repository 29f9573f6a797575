"""limma's empirical Bayes variances (Smyth 2004), and voom's weights for counts (Law et al. 2014)."""

from collections.abc import Callable

import numpy as np

from oncosieve.data.arrays import Floats, Matrix
from oncosieve.screen.design import Design
from oncosieve.screen.linear import Fits, fit_linear
from oncosieve.stats.smoothing import natural_spline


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


def variance_prior(squares: Floats, df: Floats | float, levels: Floats | None = None) -> tuple[Floats | float, float]:
    """The scale and degrees of freedom of the prior, from the moments of the log variances.

    The scale is a smooth function of the features' `levels`, if they are given.
    """
    from scipy.special import digamma, polygamma

    usable = (squares > 0) & (df >= 1)  # a constant feature says nothing about the others' variances
    if (count := int(usable.sum())) < 2:
        return 1.0, 0.0
    half = (df[usable] if isinstance(df, np.ndarray) else df) / 2
    variances = squares[usable] / (2 * half)
    variances = np.maximum(variances, 1e-5 * np.median(variances))
    logs = np.log(variances) - digamma(half) + np.log(half)
    centres, spread, unshrunk = logs.mean(), logs.var(ddof=1), variances.mean()
    if levels is not None and count >= 3:
        basis = natural_spline(levels[usable], 2 + (count >= 6) + (count >= 30), np.nan_to_num(levels))
        centres = basis @ np.linalg.lstsq(basis[usable], logs)[0]
        spread, unshrunk = np.sum((logs - centres[usable]) ** 2) / (count - basis.shape[1]), np.exp(centres)
    if (excess := spread - np.mean(polygamma(1, half))) <= 0:
        return unshrunk, np.inf
    half_df = _inverse_trigamma(excess)
    return np.exp(centres + digamma(half_df) - np.log(half_df)), 2 * half_df


def moderated(fits: Fits, levels: Floats | None = None) -> tuple[Floats, Floats]:
    """The posterior variances and their degrees of freedom."""
    scale, prior_df = variance_prior(fits.residual, fits.df, levels)
    own = fits.residual / np.maximum(fits.df, 1)
    shrinkage = 1 - fits.df / np.maximum(fits.df + prior_df, 1e-300)
    return own + shrinkage * (scale - own), np.minimum(fits.df + prior_df, np.sum(fits.df * (fits.residual > 0)))


def voom(values: Matrix, design: Design, log_depths: Floats) -> Callable[[Matrix], Floats] | None:
    """The precision of log2 counts per million, from the trend of their spread with the count."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    fits = fit_linear(values, design)
    usable = (fits.residual > 0) & (fits.df > 0)
    if usable.sum() < 10:  # too few for a trend
        return None
    counts = np.nanmean(values[usable], axis=1, dtype=np.float64) + log_depths.mean()
    roots = (fits.residual / np.maximum(fits.df, 1))[usable] ** 0.25
    curve = lowess(roots, counts, frac=0.5, delta=0.01 * np.ptp(counts))
    basis = np.vstack([design.nuisance, design.contrasts])

    def weigh(some: Matrix) -> Floats:
        # Unweighted, a set's level would follow its noisiest observation, and the weights would bias the effect.
        centred = np.nan_to_num(design.centred(some, (some == some) * design.weights))
        fitted = some - centred + centred @ basis.T @ basis
        squares = np.maximum(np.interp(fitted + log_depths, *curve.T), roots.min()) ** 2
        return np.asarray(1 / (squares * squares))

    return weigh
