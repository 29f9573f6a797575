"""The tests, by name. Each gives `effect`, `se`, `statistic` and `p_value`: 1 for a feature that tells nothing."""

from collections.abc import Callable

import numpy as np

from oncosieve.data.arrays import Floats, Matrix, chunks
from oncosieve.errors import InputError
from oncosieve.screen.design import Design
from oncosieve.screen.linear import Fits, fit_linear
from oncosieve.screen.moderated import moderated, voom
from oncosieve.screen.regression import Columns, regress, score_tests
from oncosieve.screen.settings import MODERATED, REGRESSIONS, Method
from oncosieve.stats.moments import observed_moments, row_medians
from oncosieve.stats.ranks import row_ranks

BY_RANKS = ("wilcoxon", "auc", "kruskal", "median_difference")
BY_EFFECT = ("fold_change", "median_difference")


def run_test(values: Matrix, design: Design, method: Method, log_depths: Floats | None = None) -> Columns:
    """`values` are features x observations, and voom needs each observation's log2 library size."""
    if method.test in MODERATED:
        weigh = voom(values, design, log_depths) if method.variance == "voom" and log_depths is not None else None
        fits, levels = fit_linear(values, design, weigh), None
        if method.variance == "trend":
            levels = observed_moments(values, np.ones(len(design), np.int64))[1]
        return _t_or_f(fits, *moderated(fits, levels))
    return _TESTS[str(method.test)](values, design, method)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)


def f_statistics(fits: Fits, variances: Floats) -> Floats:
    return _ratio(fits.explained, fits.tested_df * variances)


def _t_or_f(fits: Fits, variances: Floats, df: Floats | float) -> Columns:
    from scipy.special import fdtrc

    statistics = f_statistics(fits, variances) * (df > 0)
    p_values = np.where(statistics > 0, fdtrc(np.maximum(fits.tested_df, 1), np.maximum(df, 1e-9), statistics), 1)
    if len(fits.coefficients) == 1:
        effects, unscaled = fits.coefficients[0], fits.unscaled[:, 0, 0]
        statistics = np.sign(effects) * np.sqrt(statistics)
    else:  # the widest gap between class means, which are relative to the first class
        means, covariance = np.pad(fits.coefficients, ((1, 0), (0, 0))), np.pad(fits.unscaled, ((0, 0), (1, 0), (1, 0)))
        high, low, each = means.argmax(axis=0), means.argmin(axis=0), np.arange(len(covariance))
        effects = np.ptp(means, axis=0)
        unscaled = covariance[each, high, high] + covariance[each, low, low] - 2 * covariance[each, high, low]
    return {"effect": effects, "se": np.sqrt(abs(unscaled * variances)), "statistic": statistics, "p_value": p_values}


def _ordinary(fits: Fits) -> Columns:
    return _t_or_f(fits, fits.residual / np.maximum(fits.df, 1), fits.df)


def _t(values: Matrix, design: Design, method: Method) -> Columns:
    return _ordinary(fit_linear(values, design))


def _f(values: Matrix, design: Design, method: Method) -> Columns:
    columns = _ordinary(fits := fit_linear(values, design))
    if len(fits.coefficients) == 1:
        columns["statistic"] **= 2
    return columns | {"between_within": _ratio(fits.explained, fits.residual)}


def _fold_change(values: Matrix, design: Design, method: Method) -> Columns:
    columns = _t(values, design, method)
    return columns | {"statistic": columns["effect"]}


def _linear(values: Matrix, design: Design, method: Method) -> Columns:
    """The outcome on the feature has the same t as the feature on the outcome."""
    columns = _ordinary(fits := fit_linear(values, design))
    total = fits.explained + fits.residual
    per_unit = _ratio(np.ones(len(values)), fits.unscaled[:, 0, 0] * total)
    return columns | {"effect": columns["effect"] * per_unit, "se": columns["se"] * per_unit}


def check_welch(design: Design) -> None:
    if design.paired or len(design.nuisance):
        raise InputError(
            "Welch's test takes neither pairs, covariates nor batches. Under `screen`, choose `t` or `moderated_t`."
        )


def _welch(values: Matrix, design: Design, method: Method) -> Columns:
    from scipy.special import stdtr

    check_welch(design)
    counts, means, squares = np.stack([observed_moments(values, design.outcome.strata == each) for each in (0, 1)], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        effects, variances = np.nan_to_num(means[1] - means[0]), squares / (counts - 1) / counts
        errors, df = np.sqrt(variances.sum(axis=0)), variances.sum(0) ** 2 / (variances**2 / (counts - 1)).sum(0)
    statistics = _ratio(effects, errors)
    p_values = np.where(statistics != 0, 2 * stdtr(df, -np.abs(statistics)), 1)
    return {"effect": effects, "se": errors, "statistic": statistics, "p_value": p_values}


def rank_scores(values: Matrix, design: Design) -> Matrix:
    """Ranks or, within sets, signed ranks of the deviations; scaled so that two classes differ by the AUC less 0.5."""
    scores = np.empty(values.shape, np.float32)
    for rows in chunks(*values.shape):
        part = design.centred(values[rows]).astype(np.float32) if design.paired else values[rows]
        gaps = np.isnan(part)
        counts = part.shape[1] - gaps.sum(axis=1, keepdims=True)
        if design.paired:  # a pair's two deviations tie, and equal pairs take no part
            zeros = (part == 0).sum(axis=1, keepdims=True)
            ranks = np.sign(part) * (row_ranks(np.abs(part)) / 2 + 1.5 - zeros) / (2 * (counts - zeros + 2))
        else:
            ranks = (row_ranks(part) - (counts - 1)) / (2 * np.maximum(counts, 1))
        scores[rows] = np.where(gaps, np.nan, ranks)
    return scores


def _wilcoxon(values: Matrix, design: Design, method: Method) -> Columns:
    """The score test of a linear model for the ranks, which is the classical test when there are no covariates."""
    from scipy.special import chdtrc

    columns = _ordinary(fits := fit_linear(rank_scores(values, design), design))
    squares = (fits.df + fits.tested_df) * _ratio(fits.explained, fits.explained + fits.residual)
    columns |= {"statistic": squares, "p_value": chdtrc(np.maximum(fits.tested_df, 1), squares)}
    if method.test == "kruskal":
        return columns | {
            name: column for name, column in _t(values, design, method).items() if name in ("effect", "se")
        }
    columns["statistic"] = np.sign(columns["effect"]) * np.sqrt(squares)
    return columns | {"auc": np.clip(0.5 + columns["effect"], 0, 1)}


def _median_difference(values: Matrix, design: Design, method: Method) -> Columns:
    first, second = (values[:, design.outcome.strata == each] for each in (0, 1))
    gaps = row_medians(second - first) if design.paired else row_medians(second) - row_medians(first)
    effects, p_values = np.nan_to_num(gaps.astype(np.float64)), _wilcoxon(values, design, method)["p_value"]
    return {"effect": effects, "se": np.full(len(values), np.nan), "statistic": effects, "p_value": p_values}


def _trend(values: Matrix, design: Design, method: Method) -> Columns:
    """The outcome's regression: a score test on all, and the exact fit on the leaders."""
    exact = _TESTS[test := REGRESSIONS[design.outcome.kind]]
    if test == "f" or method.refit_below == 1 or (test == "linear" and design.paired):
        return exact(values, design, method)
    columns = score_tests(values, design, method)
    if len(leaders := np.flatnonzero(columns["p_value"] < method.refit_below)):
        for name, column in ({"fit": "exact"} | exact(values[leaders], design, method)).items():
            columns[name][leaders] = column
    return columns


_TESTS: dict[str, Callable[[Matrix, Design, Method], Columns]] = {
    "t": _t,
    "f": _f,
    "welch": _welch,
    "fold_change": _fold_change,
    "linear": _linear,
    "median_difference": _median_difference,
    "trend": _trend,
    **dict.fromkeys(("wilcoxon", "auc", "kruskal"), _wilcoxon),
    **dict.fromkeys(("logistic", "poisson", "cox"), regress),
}
