"""Efron's (2004, 2007) empirical null and local false discovery rates."""

from typing import NamedTuple

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.stats.smoothing import natural_spline

LEAST_TESTS, BINS, SPLINE_SIZE = 200, 119, 8
FARTHEST = 10  # null SDs. Beyond this the rate is nil, and more range would only blur the centre.


class Null(NamedTuple):
    centre: float = 0.0
    sd: float = 1.0
    share: float | None = None


def empirical_null(z: Floats) -> Null:
    """A normal distribution fitted by maximum likelihood to the central statistics, which are taken to be null."""
    low, middle, high = np.quantile(z, [0.25, 0.5, 0.75])
    null, reach = Null(middle, (high - low) / 1.3489795), 1 if len(z) > 500_000 else 4.3 * len(z) ** -0.1129166
    for _ in range(2):
        null = _truncated_normal(z, null, reach)
    return null


def _truncated_normal(z: Floats, start: Null, reach: float) -> Null:
    """Newton's method on the natural parameters, in units of the starting fit."""
    from scipy.special import ndtr

    units = (z - start.centre) / (start.sd or np.nan)
    if not len(inside := units[np.abs(units) <= reach]):
        return Null()
    nodes, weights = np.polynomial.legendre.leggauss(40)
    powers = np.array([reach * nodes, (reach * nodes) ** 2])
    natural, wanted = np.array([0, -0.5]), np.array([inside.mean(), np.mean(inside**2)])
    for _ in range(12):
        chances = weights * np.exp(natural @ powers)
        covariance = np.cov(powers, aweights=chances, ddof=0)
        natural += np.linalg.lstsq(covariance, wanted - powers @ chances / chances.sum())[0]
    if not natural[1] < 0:  # the centre is not bell-shaped
        return start
    sd = (-2 * natural[1]) ** -0.5
    centre = natural[0] * sd**2
    share = len(inside) / len(z) / (ndtr((reach - centre) / sd) - ndtr((-reach - centre) / sd))
    return Null(float(start.centre + centre * start.sd), float(sd * start.sd), float(share))


def local_fdr(z: Floats, null: Null) -> Floats:
    """The chance that a test with each statistic is null. Their density is a spline, fitted to a histogram."""
    z = np.clip(z, null.centre - FARTHEST * null.sd, null.centre + FARTHEST * null.sd)
    counts, edges = np.histogram(z, BINS)
    middles = (edges[1:] + edges[:-1]) / 2
    basis, fitted = natural_spline(middles, SPLINE_SIZE), counts + 0.1
    for _ in range(25):  # Poisson regression, which here spares the default screen the loading of any kernel
        roots = np.sqrt(fitted)
        working = np.log(fitted) + counts / fitted - 1
        fitted = np.exp(np.clip(basis @ np.linalg.lstsq(basis * roots[:, None], working * roots)[0], -30, 30))
    expected = np.exp(-(((middles - null.centre) / null.sd) ** 2) / 2)
    expected *= len(z) * (edges[1] - edges[0]) / (null.sd * np.sqrt(2 * np.pi))
    if (share := null.share) is None:
        central = np.abs(middles - null.centre) < 0.6745 * null.sd
        share = min(fitted[central].sum() / expected[central].sum(), 1) if central.any() else 1
    rates = np.minimum(share * expected / fitted, 1)
    if len(certain := np.flatnonzero(rates == 1)):  # a dip between two such bins is the spline's
        rates[certain[0] : certain[-1]] = 1
    return np.asarray(np.interp(z, middles, rates))
