"""A regression of the outcome on each feature."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from oncosieve.core.families import BINOMIAL, COX, GAUSSIAN, POISSON
from oncosieve.data.arrays import Floats, Ints, Mask, Matrix, chunks
from oncosieve.data.survival import Survival
from oncosieve.screen.design import Design, orthonormal
from oncosieve.screen.settings import Method

Columns = dict[str, np.ndarray]


def _risk_sets(time: Floats, entry: Floats, event: Mask, strata: Ints) -> tuple[NDArray[np.uint32], ...]:
    """As `core.cox_screen` reads them."""
    distinct, places = np.unique(np.concatenate([-time, -entry]), return_inverse=True)
    keys = places.reshape(2, -1) + strata * len(distinct)
    times = np.unique(keys[0, event])
    owners, numbers = np.append(times // len(distinct), -1), times.searchsorted(keys)
    numbers[owners[numbers] != strata] = len(times)
    starts = np.pad(np.diff(owners[:-1], prepend=-1) > 0, (0, len(time) - len(times)))
    events = np.flatnonzero(event)[np.argsort(keys[0, event], kind="stable")]
    return np.vstack([numbers, starts]).astype(np.uint32), events.astype(np.uint32)


def _has_risk_sets(design: Design) -> bool:
    """Conditional logistic regression is a Cox model with one time, and a stratum for each set."""
    return design.outcome.family == COX or (design.paired and design.outcome.family == BINOMIAL)


def _fit_each(values: Matrix, design: Design, width: int, exact: bool) -> Floats:
    from oncosieve.core.glm_screen import fit_each

    outcome, size = design.outcome, len(design)
    family, data, shared = outcome.family, np.array(outcome.loss_data), design.nuisance * np.sqrt(size)
    found = np.tile([0, np.inf, 0, 0, 0, 1, 1], (len(values) // width, 1))
    if _has_risk_sets(design):
        own = outcome if isinstance(outcome, Survival) else Survival(np.ones(size), outcome.strata, np.zeros(size))
        (risk_sets, events), family = _risk_sets(own.time, own.entry, own.status == 1, design.sets), COX
        start = np.zeros(len(shared))
        if not len(events):
            return found.T
    else:
        risk_sets, events = np.zeros((3, 0), np.uint32), np.zeros(0, np.uint32)
        level = np.full(len(design.starts), outcome.null_scores(np.ones(size))[0])
        if family == GAUSSIAN:  # so that the tolerances mean the same in any unit
            data, level = (data - level[0]) / outcome.spread(np.ones(size)), 0 * level
        start = np.append(level, np.zeros(len(shared)))
        shared = np.vstack([np.equal.outer(np.arange(len(level)), design.sets), shared])
    terms = np.vstack([shared, np.empty((width, size))])
    fit_each(family, np.ascontiguousarray(values), terms, data, risk_sets, events, start, exact, found)
    if family == GAUSSIAN:
        found[:, :2] *= outcome.spread(np.ones(size))
    return found.T


def regress(values: Matrix, design: Design, method: Method, width: int = 1, exact: bool = True) -> Columns:
    """Each model takes `width` rows of the values, and tests the last."""
    from scipy.special import ndtr, stdtr

    effects, errors, scores, ratios, separated, pearson, df = _fit_each(values, design, width, exact)
    # Under separation Wald's statistic is far too small, even with Firth's penalty.
    signed_root = np.sign(effects) * np.sqrt(ratios)
    wald = np.where(separated, signed_root, effects / errors)
    statistics = {"wald": wald, "score": scores, "likelihood_ratio": signed_root}[method.statistic]
    if design.outcome.family == GAUSSIAN or (design.outcome.family == POISSON and method.overdispersion):
        least = 1.0 if design.outcome.family == POISSON else 1e-13
        spread = np.sqrt(np.where(df > 0, np.maximum(pearson / np.maximum(df, 1), least), np.inf))
        errors, statistics = errors * spread, statistics / spread
        p_values = 2 * stdtr(np.maximum(df, 1), -np.abs(statistics))
    else:
        p_values = 2 * ndtr(-np.abs(statistics))
    fit = np.array(["exact" if exact else "score", "firth"], object)[separated.astype(int)]
    return {"effect": effects, "se": errors, "statistic": statistics, "p_value": p_values, "fit": fit}


@lru_cache(maxsize=1)
def _null_model(design: Design, overdispersion: bool) -> tuple[Matrix, float]:
    """What `score_each` needs, and the dispersion."""
    from oncosieve.fitting.glm import fit_glm

    ones, family = np.ones(len(design)), design.outcome.family
    [residuals], [weights] = design.outcome.derivatives(fit_glm(design.nuisance, design.outcome).scores, ones)
    roots = np.sqrt(np.maximum(weights, 1e-300))
    basis = orthonormal(np.vstack([ones / np.sqrt(len(ones)), design.nuisance]) * roots)
    dispersion = np.sum((residuals / roots) ** 2) / max(len(design) - len(basis), 1)
    if family != GAUSSIAN:
        dispersion = max(dispersion, 1) if family == POISSON and overdispersion else 1
    return np.vstack([weights, residuals, basis * roots]).astype(np.float32), float(dispersion) or np.inf


def score_tests(values: Matrix, design: Design, method: Method) -> Columns:
    """From one fit without any feature. A gap counts as the feature's mean, and the effect is one Newton step."""
    from scipy.special import ndtr

    from oncosieve.core.glm_screen import score_each

    if design.paired or _has_risk_sets(design):
        filled = (np.nan_to_num(design.centred(values[rows])).astype(np.float32) for rows in chunks(*values.shape))
        parts = [regress(part, design, method, exact=False) for part in filled]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    null, dispersion = _null_model(design, method.overdispersion)
    scores, variances = found = np.empty((2, len(values)))
    score_each(np.ascontiguousarray(values), null, found)
    with np.errstate(divide="ignore", invalid="ignore"):
        effects, errors = np.where(variances > 0, scores / variances, 0), np.sqrt(dispersion / variances)
    statistics, fit = effects / errors, np.full(len(values), "score", object)
    return {"effect": effects, "se": errors, "statistic": statistics, "p_value": 2 * ndtr(-abs(statistics)), "fit": fit}
