"""Any outcome as one or more things to be predicted, each of which a plain regression can take."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.classes import Classes
from oncosieve.data.outcome import Outcome
from oncosieve.data.survival import Survival
from oncosieve.stats.kaplan_meier import KaplanMeier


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
    curve, targets = KaplanMeier.of(outcome), []
    distinct = outcome.take(np.unique([units, outcome.time], axis=1, return_index=True)[1])  # repeats lend no support
    for row, horizon in enumerate(outcome.horizons, start=2 + len(outcome.horizons)):
        if distinct.supports(horizon):
            name, followed = f"event by {horizon:g}", outcome.followed_beyond(horizon)
            weights = np.where(outcome.time <= horizon, curve.event_masses(outcome), 0)
            weights[followed] = curve.free_at(horizon) / followed.sum()
            happened = ((outcome.status == 1) & (outcome.time <= horizon)).astype(np.int64)
            targets.append(Target(name, Classes("binary", ("other", name), happened), weights * len(weights), row))
    return targets
