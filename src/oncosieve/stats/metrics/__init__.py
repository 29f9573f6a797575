"""Metrics of held-out predictions, with their 95% intervals."""

from oncosieve.stats.metrics import classes, quantities, survival
from oncosieve.stats.metrics.scored import Estimate, Scored

__all__ = ["Estimate", "Scored", "measure"]

_MEASURES = {
    "binary": classes.measure,
    "multiclass": classes.measure,
    "continuous": quantities.measure,
    "count": quantities.measure,
    "survival": survival.measure,
}


def measure(scored: Scored) -> dict[str, Estimate]:
    found = _MEASURES[scored.outcome.kind](scored)
    return {name: found[name] for name in scored.outcome.metrics}
