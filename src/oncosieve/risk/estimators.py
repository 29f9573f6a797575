"""The resampling estimators: each a reduction over one model's stored predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.cohort import Cohort
from oncosieve.risk.held_out import HeldOut
from oncosieve.risk.settings import APPARENT, ESTIMATORS
from oncosieve.stats.metrics import Estimate, higher_is_better, is_concordance, measure

Metrics = dict[str, Estimate]
MOST_PAIRINGS = 40_000


def bare(values: Mapping[str, float]) -> Metrics:
    """An interval about a biased figure would claim a coverage that it does not have."""
    return {metric: Estimate(value, np.nan, np.nan) for metric, value in values.items()}


def _values(metrics: Metrics) -> dict[str, float]:
    return {metric: value.estimate for metric, value in metrics.items()}


def _plus(apparent: float, out_of_bag: float, no_information: float) -> float:
    """Efron and Tibshirani's (1997) .632+ for a loss: the more a rule overfits, the less its apparent loss counts."""
    excess = min(out_of_bag, no_information) - apparent
    overfit = excess / (no_information - apparent) if excess > 0 else 0.0
    return 0.368 * apparent + 0.632 * out_of_bag + excess * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)


@dataclass(frozen=True, eq=False)
class Reductions:
    cohort: Cohort
    by_plan: Mapping[str, HeldOut]
    costs: Floats | None = None

    def estimate(self, estimator: str) -> Metrics:
        match estimator:
            case "cv" | "holdout" | "leave_group_out":
                return self._measure(self.by_plan[ESTIMATORS[estimator].plans[0]])
            case "loo":
                return self._each_sample_once(self.by_plan["loo"])
            case "loo_bootstrap":
                return self._each_sample_once(self._out_of_bag)
            case "bcv":
                fits = self._out_of_bag.fits
                return self._measure(self._out_of_bag, 1 / np.bincount(fits)[fits])
            case "apparent":
                return bare(self.apparent)
            case "bootstrap":
                return bare(_values(self._measure(self.by_plan["bootstrap"])))
            case "optimism":
                drawn = self.by_plan["bootstrap"].take(self.by_plan["bootstrap"].counts > 0)
                own, everyone = (
                    _values(self._measure(drawn, drawn.counts.astype(float))),
                    _values(self.estimate("bootstrap")),
                )
                return bare({metric: value + everyone[metric] - own[metric] for metric, value in self.apparent.items()})
            case "boot632" | "bcv632":
                unseen = _values(self.estimate("bcv" if estimator == "bcv632" else "loo_bootstrap"))
                return bare({metric: 0.368 * value + 0.632 * unseen[metric] for metric, value in self.apparent.items()})
        unseen, blind, found = _values(self.estimate("loo_bootstrap")), self._no_information(), {}
        for metric, value in self.apparent.items():
            sign = -1 if higher_is_better(metric) else 1
            found[metric] = sign * _plus(sign * value, sign * unseen[metric], sign * blind[metric])
        return bare(found)

    @cached_property
    def apparent(self) -> dict[str, float]:
        return _values(self._measure(self.by_plan[APPARENT]))

    @cached_property
    def _out_of_bag(self) -> HeldOut:
        return self.by_plan["bootstrap"].take(self.by_plan["bootstrap"].counts == 0)

    def _measure(self, held: HeldOut, weights: Floats | None = None) -> Metrics:
        if not len(held.sample):  # a few draws from a few patients can leave nobody out
            return bare(dict.fromkeys(self._measure(self.by_plan["bootstrap"]), np.nan))
        return measure(held.scored(self.cohort, weights), self.costs)

    def _each_sample_once(self, held: HeldOut) -> Metrics:
        """Fits that differ by a partner alone are too alike to show instability, so the inflation is fixed."""
        if not len(held.sample):
            return self._measure(held)
        scored = held.scored(self.cohort, 1 / np.bincount(held.sample)[held.sample])
        return measure(replace(scored, samples=None), self.costs)

    def _no_information(self) -> dict[str, float]:
        """Every prediction against every outcome; in a large cohort, against evenly spaced ones."""
        size = len(self.cohort.samples)
        shifts = min(size, MOST_PAIRINGS // size + 1)
        rows = np.tile(np.arange(size), shifts)
        others = (rows + np.repeat((2 * np.arange(shifts) + 1) * size // (2 * shifts), size)) % size
        found = _values(self._measure(replace(self.by_plan[APPARENT].take(rows), sample=others)))
        return {metric: 0.5 if is_concordance(metric) else value for metric, value in found.items()}
