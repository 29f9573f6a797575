"""What a section is made of. All text here is plain: the template escapes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from oncosieve.io.results import Table, where
from oncosieve.stats.metrics import Estimate

_TITLES = {
    "auc": "AUC",
    "balanced_error": "Balanced error",
    "brier": "Brier score",
    "mse": "Mean squared error",
    "r2": "R²",
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "mae": "Mean absolute error",
    "ppv": "PPV",
    "npv": "NPV",
}
SCALES = {
    "binary": "Log-odds",
    "multiclass": "Logit",
    "continuous": "Value",
    "count": "Log rate",
    "survival": "Log hazard ratio",
}
"""What a model's scores are, by outcome."""
PERCENTAGES = {"error", "balanced_error", "observed", "predicted", "sensitivity", "specificity", "ppv", "npv"}


@dataclass(frozen=True)
class Picture:
    name: str
    svg: bytes
    caption: str
    wide: bool = False


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str
    text_columns: int = 1
    """How many columns, from the left, hold words and not numbers."""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Picture | Grid]


def title(metric: str) -> str:
    name, _, horizon = metric.partition("_")
    if horizon[:1].isdigit():
        return f"{title(name)} at {horizon}"
    return _TITLES.get(metric, metric.replace("_", " ").capitalize())


def number(metric: str, value: float) -> str:
    if math.isnan(value):
        return "not defined"
    if metric in {"mse", "mae", "deviance", "cost", "size"}:  # in the outcome's units, which can be any size
        return f"{value:#.3g}".removesuffix(".")
    if metric not in PERCENTAGES:
        return f"{value:z.{3 if metric.startswith('brier') else 2}f}"
    return f"{value:z.{1 if 0 < min(abs(value), 1 - value) < 0.02 else 0}%}"  # a rare event is not 0%


def with_interval(metric: str, value: Estimate, label: str = "") -> str:
    if math.isnan(value.lower):
        return number(metric, value.estimate)
    return f"{number(metric, value.estimate)} ({label}{number(metric, value.lower)} to {number(metric, value.upper)})"


def estimate_in(table: Table, **wanted: str) -> Estimate:
    """From the first row with these values. Without one, it is not defined."""
    rows = where(table, **wanted)
    return Estimate(*(float(rows[name][0]) if len(rows[name]) else math.nan for name in Estimate._fields))


def source_name(cohort: str | None) -> str:
    return cohort or "cross-validation"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
