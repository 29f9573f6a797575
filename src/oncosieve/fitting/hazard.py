"""The full likelihood of hazard regression (Kooperberg, Stone and Truong 1995), on a clock of its own."""

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.survival import Survival
from oncosieve.fitting.likelihood import Curvature, Likelihood

CLOCK_PIECES, TIME_KNOTS, EVENTS_PER_PIECE = 10, 7, 8
NO_BLOCKS = np.empty((0, 0, 0))


def make_clock(outcome: Survival, weights: Floats, transform: bool) -> Floats:
    """Times and their readings: the Nelson-Aalen hazard of any event, made linear between quantiles of the events."""
    events = (outcome.status > 0) & (outcome.time > 0)
    if not transform or not events.any():
        return np.array([[0, np.average(outcome.time, weights=weights) or 1.0], [0, 1]])
    times, places = np.unique(outcome.time[events], return_inverse=True)
    counts = np.bincount(places, weights[events])
    hazards = np.cumsum(counts / outcome.at_risk(times, weights))
    pieces = int(np.clip(counts.sum() // EVENTS_PER_PIECE, 1, CLOCK_PIECES))
    nodes = np.unique(counts.cumsum().searchsorted(counts.sum() * (np.arange(1, pieces + 1) / pieces - 1e-9)))
    return np.pad([times[nodes], hazards[nodes]], ((0, 0), (1, 0)))


def read_clock(clock: Floats, times: Floats) -> Floats:
    """Past the last event, the clock keeps its last pace."""
    last_step = clock[:, -1] - clock[:, -2]
    return np.asarray(np.interp(times, *clock) + np.maximum(times - clock[0, -1], 0) * last_step[1] / last_step[0])


def time_functions(knots: Floats, readings: Floats) -> Floats:
    """Slots x readings: 1, and then a hinge that falls from 1 to 0 at each knot."""
    return np.vstack([np.ones(len(readings)), np.maximum(1 - readings / knots[:, None], 0)])


def cumulative_hazards(knots: Floats, scores: Floats, reading: float) -> Floats:
    """Causes x samples."""
    from oncosieve.core.hazards import integrate_hazards

    expected, ones = np.empty_like(scores), np.ones(scores.shape[1])
    integrate_hazards(knots, scores, 0 * ones, reading * ones, ones, expected, NO_BLOCKS)
    return expected[:: len(knots) + 1]


class HazardLikelihood(Likelihood):
    """Scores are each sample's coefficients of the time functions, one cause after another."""

    def __init__(self, outcome: Survival, weights: Floats, clock: Floats) -> None:
        super().__init__(outcome, weights)
        self.clock, self._entries = clock, read_clock(clock, np.maximum(outcome.entry, 0))
        self._exits = read_clock(clock, outcome.time)
        ends = np.sort(np.repeat(self._exits, np.ceil(weights * (outcome.status > 0)).astype(np.int64)))
        count = min(TIME_KNOTS, len(ends) // EVENTS_PER_PIECE)
        knots = np.unique(ends[np.arange(1, count + 1) * len(ends) // (count + 1)])
        self.knots = knots[knots > 0]
        self._events = weights * np.equal.outer(1 + np.arange(outcome.causes), outcome.status)
        observed = self._events[:, None] * time_functions(self.knots, self._exits)
        self.at_events = observed.sum(axis=2) / np.maximum(self._events.sum(axis=1), 1e-9)[:, None]
        """Causes x slots: the mean of each time function over the events."""
        self._observed = observed.reshape(-1, len(weights))
        self._last: tuple[Floats, Floats, Floats] | None = None

    def null_scores(self) -> Floats:
        exposure = max(float((self._exits - self._entries) @ self.weights), 1e-9)
        return np.asarray(np.log(np.maximum(self._events.sum(axis=1), 1e-9) / exposure))

    def _integrals(self, scores: Floats) -> tuple[Floats, Floats]:
        """Newton's method asks for the loss and then the derivatives at one point, and one pass gives both."""
        from oncosieve.core.hazards import integrate_hazards

        if self._last is None or self._last[0] is not scores:
            self._last = scores, np.empty_like(scores), np.zeros((len(scores), *scores.shape))
            integrate_hazards(self.knots, scores, self._entries, self._exits, self.weights, *self._last[1:])
        return self._last[1:]

    def loss(self, scores: Floats) -> float:
        return float(self._integrals(scores)[0][:: len(self.knots) + 1].sum() - np.vdot(self._observed, scores))

    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        expected, blocks = self._integrals(scores)
        return self._observed - expected, Curvature(blocks)
