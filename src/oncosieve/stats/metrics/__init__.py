"""Metrics of held-out predictions, with their 95% intervals."""

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.classes import Classes
from oncosieve.stats.metrics import classes, quantities, survival
from oncosieve.stats.metrics.scored import Estimate, Scored

__all__ = ["Estimate", "Scored", "higher_is_better", "is_concordance", "leading_metric", "measure"]


def measure(scored: Scored, costs: Floats | None = None) -> dict[str, Estimate]:
    """The outcome's metrics, then `mae` for a quantity, or `cost` given `costs` (true class x called class)."""
    if isinstance(scored.outcome, Classes):
        return classes.measure(scored, costs)
    return survival.measure(scored) if scored.outcome.kind == "survival" else quantities.measure(scored)


def leading_metric(scored: Scored) -> float:
    """The outcome's first metric alone, for when it is needed thousands of times."""
    if isinstance(scored.outcome, Classes):
        return classes.auc(scored, scored.outcome).estimate
    if scored.outcome.kind == "survival":
        return survival.concordance(scored, survival.event_pairs(scored), np.ones(len(scored.units))).estimate
    return quantities.measure(scored)["r2"].estimate


def is_concordance(metric: str) -> bool:
    return metric.startswith("auc") or metric in {"c_index", "uno_c"}


def higher_is_better(metric: str) -> bool:
    return is_concordance(metric) or metric == "r2"
