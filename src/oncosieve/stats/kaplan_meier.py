"""Estimates from follow-up alone."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.survival import Survival


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    times: Floats
    """Of the events of any cause."""
    free: Floats
    """The probability of no event of any cause: 1, and then its value after each time."""
    incidence: Floats
    """Aalen and Johansen's cumulative incidence of the event, likewise."""
    at_risk: Floats

    @classmethod
    def of(cls, outcome: Survival, weights: Floats | None = None) -> "KaplanMeier":
        weights, ended = np.ones(len(outcome.time)) if weights is None else weights, outcome.status > 0
        times, place = np.unique(outcome.time[ended], return_inverse=True)
        at_risk = outcome.at_risk(times, weights)
        free = np.cumprod(np.append(1.0, np.maximum(1 - np.bincount(place, weights[ended]) / at_risk, 0)))
        events = np.bincount(place, (weights * (outcome.status == 1))[ended])
        return cls(times, free, np.cumsum(np.append(0.0, free[:-1] * events / at_risk)), at_risk)

    def free_at(self, time: float) -> float:
        return float(self.free[self.times.searchsorted(time, "right")])

    def event_masses(self, outcome: Survival) -> Floats:
        """The probability that each sample's event stands for, per unit of weight; 0 if censored.

        Without delayed entry this is 1 / (n x the probability of being uncensored until then).
        """
        masses, events = np.zeros(len(outcome.time)), outcome.status > 0
        masses[events] = (self.free[:-1] / self.at_risk)[self.times.searchsorted(outcome.time[events])]
        return masses

    def masses_at(self, outcome: Survival, horizon: float, weights: Floats) -> Floats:
        """As `event_masses`, with the rest shared among those followed beyond a supported horizon."""
        masses = np.where(outcome.time <= horizon, self.event_masses(outcome), 0)
        followed = outcome.followed_beyond(horizon)
        masses[followed] = self.free_at(horizon) / weights[followed].sum()
        return masses


def supported_horizons(outcome: Survival, units: Ints) -> list[float]:
    """Scoring a patient again lends a horizon no support."""
    distinct = outcome.take(np.unique(units + 1j * outcome.time, return_index=True)[1])
    return [horizon for horizon in outcome.horizons if distinct.supports(horizon)]


def log_rank(outcome: Survival, groups: Ints, signed: bool = False) -> float:
    """The chi-squared statistic for the event's hazard, on one degree of freedom fewer than there are groups.

    `signed` makes it negative if the hazard falls from the first group to the last.
    """
    members = np.equal.outer(np.unique(groups), groups)
    times, events = np.unique(outcome.time[outcome.status == 1], return_counts=True)
    at_risk = np.array([outcome.at_risk(times, member.astype(np.float64)) for member in members])
    total = at_risk.sum(axis=0)
    shares, spreads = at_risk / total, events * (total - events) / np.maximum(total - 1, 1)
    excess = (members & (outcome.status == 1)).sum(axis=1) - shares @ events
    covariance = np.diag(shares @ spreads) - shares * spreads @ shares.T
    statistic = float(excess[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ excess[1:])
    return -statistic if signed and excess @ np.unique(groups) < 0 else statistic
