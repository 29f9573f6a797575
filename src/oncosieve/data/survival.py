"""Time to an event, with censoring, delayed entry and a competing event."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from oncosieve.core import families
from oncosieve.data.arrays import Floats, Ints, Mask, chunks
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import OutcomeKind, Response

STATUSES = ("censored", "event", "competing event")
LARGEST_LOG_RISK = 300.0
# What a horizon needs: events before it, and patients followed beyond it.
LEAST_EVENTS, LEAST_FOLLOWED, LEAST_SHARE_FOLLOWED = 5, 5, 0.1


@dataclass(frozen=True)
class SurvivalResponse(Response):
    """Scores are log hazard ratios, one for each cause.

    A prediction's rows: the event's log hazard ratio; the risk group, from 0 for the lowest; the probability of no
    event of any cause by each horizon; and the cumulative incidence of the event by each horizon.
    """

    horizons: tuple[float, ...]
    times: tuple[float, ...] = ()
    hazards: tuple[tuple[float, ...], ...] = ()
    """For each cause, the baseline hazard's jump at each of `times`."""
    cut_points: tuple[float, ...] = ()

    def values(self, scores: Floats, curves: Floats | None = None) -> Floats:
        """A model without proportional hazards gives its own `curves`."""
        groups = np.searchsorted(self.cut_points, scores[0])
        return np.vstack([scores[0], groups, *(self.curves(scores, self.horizons) if curves is None else curves)])

    def curves(self, scores: Floats, horizons: tuple[float, ...]) -> Floats:
        """Event-free probability and cumulative incidence, each horizons x samples."""
        jumps = np.pad(np.array(self.hazards).reshape(len(scores), -1), ((0, 0), (1, 0)))
        places = np.searchsorted(self.times, horizons, "right")
        curves = np.empty((2, len(horizons), scores.shape[1]))
        for part in chunks(scores.shape[1], jumps.shape[1]):
            hazards = jumps[:, :, None] * np.exp(np.minimum(scores[:, None, part], LARGEST_LOG_RISK))
            total = hazards.sum(axis=0)
            free = np.exp(-total.cumsum(axis=0))
            # Each fall in the event-free probability is shared among the causes by their hazards.
            shares = np.divide(hazards[0], total, out=np.zeros_like(total), where=total > 0)
            curves[:, :, part] = free[places], (-np.diff(free, axis=0, prepend=1) * shares).cumsum(axis=0)[places]
        return curves

    def incidence(self, values: Floats) -> Floats:
        return values[2 + len(self.horizons) :]

    def columns(self, values: Floats) -> dict[str, Any]:
        columns = {f"survival_{time:g}": row for time, row in zip(self.horizons, values[2:], strict=False)}
        if len(self.labels) > 1:
            columns |= {
                f"incidence_{time:g}": row for time, row in zip(self.horizons, self.incidence(values), strict=True)
            }
        return columns | {"risk_group": values[1].astype(np.int64) + 1}


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """A sample is at risk after its entry, up to and including its time."""

    time: Floats
    status: Ints
    """Indexes `STATUSES`."""
    entry: Floats
    """Minus infinity for a sample followed from the start."""
    causes: int = 1
    horizons: tuple[float, ...] = ()
    risk_groups: int = 2
    kind: OutcomeKind = "survival"

    @property
    def family(self) -> int:
        return families.COX

    @cached_property
    def loss_data(self) -> Floats:
        orders = (np.argsort(-times, kind="stable") for times in (self.time, self.entry))
        return np.array([self.time, self.entry, *orders, *(self.status == 1 + cause for cause in range(self.causes))])

    @property
    def outputs(self) -> int:
        return self.causes

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("c_index", "uno_c", *(f"{name}_{time:g}" for name in ("auc", "brier") for time in self.horizons))

    @property
    def strata(self) -> Ints:
        return self.status

    @property
    def strata_names(self) -> tuple[str, ...]:
        return STATUSES[: 1 + self.causes]

    @property
    def response(self) -> SurvivalResponse:
        return SurvivalResponse(self.kind, STATUSES[1 : 1 + self.causes], self.horizons)

    def null_scores(self, weights: Floats) -> Floats:
        return np.zeros(self.causes)

    def regressors(self, weights: Floats) -> Floats:
        """The event's martingale residuals under no model, which the log-rank test weighs."""
        residuals = self.derivatives(np.zeros((self.causes, len(weights))), weights)[0][:1]
        return np.divide(residuals, weights, out=residuals, where=weights > 0)

    def at_risk(self, times: Floats, weights: Floats) -> Floats:
        """The total weight at risk at each time."""

        def from_then_on(ends: Floats) -> Floats:
            order = np.argsort(ends, kind="stable")
            return np.append(weights[order][::-1].cumsum()[::-1], 0)[ends[order].searchsorted(times)]

        return from_then_on(self.time) - from_then_on(self.entry)

    def fit_response(self, scores: Floats, weights: Floats) -> SurvivalResponse:
        """Efron's baseline hazard, as in `survfit`, and cut-points that split the training samples evenly."""
        used = np.flatnonzero(weights)
        own, scores, weights = self.take(used), scores[:, used], weights[used]
        times, hazards = np.unique(own.time[own.status > 0]), []
        for cause, risks in enumerate(weights * np.exp(np.minimum(scores, LARGEST_LOG_RISK)), start=1):
            events = np.flatnonzero(own.status == cause)
            events = events[np.argsort(own.time[events], kind="stable")]
            place = times.searchsorted(own.time[events])
            ties, tied_weight, tied_risk = (
                np.bincount(place, each)[place] for each in (None, weights[events], risks[events])
            )
            gone = (np.arange(len(events)) - place.searchsorted(place)) / ties
            totals = np.maximum(own.at_risk(times, risks)[place], tied_risk) - gone * tied_risk
            hazards.append(
                tuple(np.bincount(place, tied_weight / ties / np.maximum(totals, 1e-150), len(times)).tolist())
            )
        shares = np.arange(1, self.risk_groups) / self.risk_groups
        # A hair above each quantile, so that rounding cannot move the samples that sit exactly on it.
        cuts = np.quantile(scores[0], shares, weights=weights, method="inverted_cdf") + 1e-4
        return replace(
            self.response, times=tuple(times.tolist()), hazards=tuple(hazards), cut_points=tuple(cuts.tolist())
        )

    def followed_beyond(self, horizon: float) -> Mask:
        return (self.entry <= horizon) & (self.time > horizon)

    def supports(self, horizon: float) -> bool:
        events = np.count_nonzero((self.status == 1) & (self.time <= horizon))
        followed = np.count_nonzero(self.followed_beyond(horizon))
        return bool(events >= LEAST_EVENTS and followed >= max(LEAST_FOLLOWED, LEAST_SHARE_FOLLOWED * len(self.time)))

    def columns(self) -> dict[str, Any]:
        delayed = {"entry": np.where(np.isinf(self.entry), np.nan, self.entry)} if np.isfinite(self.entry).any() else {}
        return {"time": self.time, "event": self.status, **delayed}

    def as_seen_by(self, response: Response, origin: str) -> "Survival":
        return replace(self, horizons=cast(SurvivalResponse, response).horizons)
