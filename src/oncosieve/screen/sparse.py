"""P-values for rare alleles, and for other features that have one value in most samples.

Against a small class, few events or a skewed outcome, their statistics have tails far heavier than the normal. The
tail of the score is then taken from a saddlepoint approximation with the residuals' own distribution, as in SPACox.
"""

from functools import lru_cache

import numpy as np

from oncosieve.data.arrays import Floats, Matrix, chunks
from oncosieve.screen.design import Design
from oncosieve.screen.regression import Columns
from oncosieve.screen.settings import Method
from oncosieve.stats.moments import row_medians

CHECKED_BELOW = 0.01
TOLERATED = 0.02  # the share by which skew and kurtosis may overstate z
TILTS = np.sinh(np.linspace(-5, 5, 501))


def _unit_rows(rows: Floats | Matrix, design: Design) -> Floats:
    adjusted = design.adjusted(np.nan_to_num(design.centred(rows)))
    return np.asarray(adjusted / np.maximum(np.linalg.norm(adjusted, axis=1, keepdims=True), 1e-12))


@lru_cache(maxsize=1)
def _residuals(design: Design) -> Floats:
    """With unit variance: one row, or one for each of several classes."""
    outcome, ones = design.outcome, np.ones(len(design))
    residuals = outcome.derivatives(np.outer(outcome.null_scores(ones), ones), ones)[0]
    tested = residuals if outcome.kind == "multiclass" else residuals[:1]
    return np.asarray(_unit_rows(tested, design) * np.sqrt(len(design)))


@lru_cache(maxsize=32)
def _cumulants(design: Design, term: int) -> Floats:
    """A residual's cumulant generating function and its first two derivatives, at each of the tilts."""
    from scipy.special import logsumexp

    residuals, counts = np.unique(_residuals(design)[term], return_counts=True)
    logs = np.outer(TILTS, residuals) + np.log(counts / len(design))
    totals = logsumexp(logs, axis=1)
    chances = np.exp(logs - totals[:, None])
    means = chances @ residuals
    return np.array([totals, means, np.maximum(chances @ residuals**2 - means**2, 0)])


def _saddlepoint(rows: Floats, z: Floats, cumulants: Floats) -> Floats:
    """The normal deviates with the chance that each row's product with independent residuals exceeds z > 0."""

    def summed(order: int, tilts: Floats) -> Floats:
        return np.asarray((np.interp(tilts[:, None] * rows, TILTS, cumulants[order]) * rows**order).sum(axis=1))

    low, high = 0 * z, TILTS[-1] / np.abs(rows).max(axis=1)
    for _ in range(16):
        short = summed(1, tilts := (low + high) / 2) < z
        low, high = np.where(short, tilts, low), np.where(short, high, tilts)
    root = np.sqrt(np.maximum(2 * (tilts * z - summed(0, tilts)), 1e-12))
    # At the edge of the score's range the curvature vanishes, and the floor gives Chernoff's bound.
    return np.asarray(root + np.log(np.maximum(tilts * np.sqrt(summed(2, tilts)), 0.4) / root) / root)


def _tails(values: Matrix, design: Design) -> Floats:
    """0 where the normal tail will do. Of several classes, the one that stands out most, by Bonferroni."""
    from scipy.special import ndtr

    residuals, rows = _residuals(design), _unit_rows(values, design)
    scores = rows @ residuals.T * np.sqrt(1 - (len(design.starts) + len(design.nuisance)) / len(design))
    z, squares = np.abs(scores), rows * rows
    skew = np.outer((squares * rows).sum(axis=1), np.mean(residuals**3, axis=1))
    kurtosis = np.outer((squares * squares).sum(axis=1), np.maximum(np.mean(residuals**4, axis=1) - 3, 0))
    # By Cornish and Fisher's expansion. Either skew counts: a Cox model also overrates a few carriers' early events.
    heavy = (np.abs(skew) * z / 6 + kurtosis * z * z / 24 > TOLERATED) & (z > 1)
    doubted = heavy[np.arange(len(z)), z.argmax(axis=1)]
    for term, own in enumerate((heavy & doubted[:, None]).T):
        if own.any():
            turned = rows[own] * np.sign(scores[own, term, None])
            z[own, term] = _saddlepoint(turned, z[own, term], _cumulants(design, term))
    return np.where(doubted, np.minimum(2 * len(residuals) * ndtr(-z.max(axis=1)), 0.5), 0)


def with_sound_tails(columns: Columns, values: Matrix, design: Design, method: Method) -> Columns:
    """The tests of these features x observations. A p-value only ever rises, and `fit` then says `saddlepoint`."""
    if method.test not in ("trend", "logistic", "poisson", "cox") or method.statistic == "likelihood_ratio":
        return columns
    p_values, fits = columns["p_value"].copy(), columns.get("fit", np.full(len(values), "exact", object)).copy()
    leaders = np.flatnonzero(p_values < CHECKED_BELOW)
    for part in chunks(len(leaders), len(design)):
        own = values[leaders[part]]
        levels = own.round() if method.test == "trend" else own  # imputed dosages are seldom whole
        sparse = 2 * (levels == row_medians(levels)[:, None]).sum(axis=1) > (own == own).sum(axis=1)
        if len(rows := leaders[part][sparse]):
            tails = _tails(own[sparse], design)
            fits[rows[tails > p_values[rows]]] = "saddlepoint"
            p_values[rows] = np.maximum(p_values[rows], tails)
    return columns | {"p_value": p_values, "fit": fits}
