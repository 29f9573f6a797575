"""Any outcome as one or more things to be predicted, each of which a plain regression can take."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.classes import Classes
from oncosieve.data.outcome import Outcome
from oncosieve.data.survival import Survival
from oncosieve.stats.kaplan_meier import KaplanMeier, supported_horizons


@dataclass(frozen=True, eq=False)
class Target:
    """A class against the rest, the event by a horizon, or a quantity."""

    name: str
    outcome: Outcome
    weights: Floats
    """They make up for the samples that were censored too soon to tell, whose own weight is zero."""
    row: int
    """Of a Prediction's values."""


def targets_of(outcome: Outcome, units: Ints) -> list[Target]:
    """Horizons that the follow-up does not support are left out. After a competing event, the event never comes."""
    everyone = np.ones(len(outcome.strata))
    if isinstance(outcome, Classes):
        return [
            Target(label, Classes("binary", ("other", label), (outcome.codes == code).astype(np.int64)), everyone, code)
            for code, label in list(enumerate(outcome.labels))[-outcome.outputs :]
        ]
    if not isinstance(outcome, Survival):
        return [Target("value" if outcome.kind == "continuous" else "rate", outcome, everyone, 0)]
    curve, supported, targets = KaplanMeier.of(outcome), supported_horizons(outcome, units), []
    for row, horizon in enumerate(outcome.horizons, start=2 + len(outcome.horizons)):
        if horizon in supported:
            name, weights = f"event by {horizon:g}", curve.masses_at(outcome, horizon, everyone)
            happened = ((outcome.status == 1) & (outcome.time <= horizon)).astype(np.int64)
            targets.append(Target(name, Classes("binary", ("other", name), happened), weights * len(weights), row))
    return targets
