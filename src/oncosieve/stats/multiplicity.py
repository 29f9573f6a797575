"""Adjusting p-values for the number of tests. NaN is no test, and stays NaN."""

from typing import Literal

import numpy as np

from oncosieve.data.arrays import Floats

Adjustment = Literal["benjamini_hochberg", "benjamini_yekutieli", "bonferroni", "holm", "storey"]
LEAST_FOR_SHARE = 100
MEDIAN_SQUARE = 0.454936423119572  # of a standard normal variable


def adjust(p_values: Floats, method: Adjustment, weights: Floats | None = None) -> Floats:
    """The least error rate at which each test is a discovery. Prior weights follow Genovese et al. (2006)."""
    tested = ~np.isnan(p_values)
    weights = np.ones(len(p_values)) if weights is None else weights
    adjusted = np.where(tested, 1.0, np.nan)
    if not len(places := np.flatnonzero(tested & (weights > 0))):
        return adjusted
    order = places[np.argsort(p_values[places] / weights[places])]
    own, ranks = weights[order], np.arange(1, len(order) + 1)
    scaled = p_values[order] / own
    if method == "bonferroni":
        adjusted[order] = scaled * own.sum()
    elif method == "holm":
        adjusted[order] = np.maximum.accumulate(scaled * own[::-1].cumsum()[::-1])
    else:
        factor = (1 / ranks).sum() if method == "benjamini_yekutieli" else 1.0
        factor *= null_share(p_values[order], own) if method == "storey" else 1.0
        adjusted[order] = factor * np.minimum.accumulate((scaled * own.sum() / ranks)[::-1])[::-1]
    return np.minimum(adjusted, 1)


def benjamini_hochberg(p_values: Floats) -> Floats:
    return adjust(p_values, "benjamini_hochberg")


def null_share(p_values: Floats, weights: Floats | None = None) -> float:
    """Storey and Tibshirani's (2003) estimate: the density of p-values near 1, by a smoothing spline with 3 df."""
    if len(p_values) < LEAST_FOR_SHARE:
        return 1.0
    cuts = np.arange(1, 20) / 20
    shares = np.array([np.average(p_values >= cut, weights=weights) for cut in cuts]) / (1 - cuts)
    if not shares[-1]:  # nothing near 1 to estimate from
        return 1.0
    differences = np.diff(np.eye(len(cuts)), 2, axis=0)
    bands = (4 * np.eye(len(differences)) + np.eye(len(differences), k=1) + np.eye(len(differences), k=-1)) / 6
    roughness, shapes = np.linalg.eigh(differences.T @ np.linalg.solve(bands, differences))
    kept = 1 / (1 + np.geomspace(1e4, 1, 2000)[:, None] * roughness)
    share = shapes[-1] * kept[kept.sum(axis=1).searchsorted(3)] @ shapes.T @ shares
    return float(share) if 0 < share < 1 else 1.0


def z_values(p_values: Floats, signs: Floats | None = None) -> Floats:
    """The normal statistics with these p-values: two-sided if there are signs, and otherwise one-sided."""
    from scipy.special import ndtri

    p_values = np.clip(p_values, 1e-300, 1 - 1e-15)
    return np.asarray(-ndtri(p_values) if signs is None else -np.sign(signs) * ndtri(p_values / 2))


def inflation(p_values: Floats) -> float:
    """The genomic control factor (Devlin and Roeder 1999): 1 if the middle p-value is as under the null."""
    if not len(informative := p_values[p_values < 1]):
        return np.nan
    return float(z_values(np.median(informative, keepdims=True), np.ones(1))[0] ** 2 / MEDIAN_SQUARE)
