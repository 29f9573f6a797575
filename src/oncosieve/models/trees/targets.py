"""Each outcome as the totals and masses that trees are grown on, and the way back to its link."""

from typing import Literal

import numpy as np

from oncosieve.core.families import BINOMIAL, FIRST_CAUSE, GAUSSIAN
from oncosieve.data.arrays import Floats
from oncosieve.data.outcome import Outcome
from oncosieve.data.quantities import Continuous, Count
from oncosieve.data.survival import Survival
from oncosieve.errors import InputError
from oncosieve.fitting.forest import Targets

Split = Literal["gini", "entropy", "squared_error", "poisson_deviance", "exponential_deviance", "log_rank"]
SPLITS = {  # the default first
    "binary": ("gini", "entropy"),
    "multiclass": ("gini", "entropy"),
    "continuous": ("squared_error",),
    "count": ("squared_error", "poisson_deviance"),
    "survival": ("log_rank", "exponential_deviance"),
}
LEAST_RATE = 1e-12


def is_deviance(split: Split | None, outcome: Outcome) -> bool:
    if split and split not in SPLITS[outcome.kind]:
        raise InputError(
            f"A {outcome.kind} outcome takes no `split: {split}`. Use {' or '.join(SPLITS[outcome.kind])}."
        )
    return split in SPLITS[outcome.kind][1:]


def targets_of(outcome: Outcome, counts: Floats, every_class: bool = False) -> tuple[Targets, Floats]:
    """The targets, and what to add to their link. Gini needs only one of two classes; entropy needs `every_class`."""
    ones, offsets = np.ones(len(counts)), np.zeros(outcome.outputs)
    if isinstance(outcome, Survival):
        events, times = outcome.loss_data[FIRST_CAUSE:], np.array([outcome.time, outcome.entry])
        expected = outcome.derivatives(np.zeros(events.shape), counts)[1].sum(axis=0) / np.where(counts, counts, 1)
        shares = np.maximum(events @ counts / max(expected @ counts, LEAST_RATE), LEAST_RATE)
        return Targets(events, np.maximum(expected, 0), times, np.sort(outcome.horizons)), -np.log(shares)
    if isinstance(outcome, Count):
        return Targets(outcome.observed[None], outcome.exposure), offsets
    if isinstance(outcome, Continuous):  # centred, since leaves are kept in single precision
        return Targets(outcome.regressors(counts), ones), outcome.null_scores(counts)
    both = every_class and outcome.family == BINOMIAL
    return Targets(np.vstack([outcome.loss_data, 1 - outcome.loss_data]) if both else outcome.loss_data, ones), offsets


def link(family: int, totals: Floats, masses: Floats, offsets: Floats) -> Floats:
    rates = totals[: len(offsets)] / np.maximum(masses, LEAST_RATE)
    if family == BINOMIAL:
        rates = rates / np.maximum(1 - rates, LEAST_RATE)
    return (rates if family == GAUSSIAN else np.log(np.maximum(rates, LEAST_RATE))) + offsets[:, None]


def in_order_of(horizons: tuple[float, ...], known: Floats, curves: Floats) -> Floats | None:
    """The rows of `curves` as `Predictor.curves` gives them, if the trees were grown for these horizons."""
    if not horizons or not np.isin(horizons, known).all():
        return None
    return curves.reshape(2, len(known), -1)[:, known.searchsorted(horizons)]
