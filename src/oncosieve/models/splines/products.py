"""The form in which sums of products of linear splines are stored."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Matrix
from oncosieve.fitting.basis import Factor, Term, evaluate
from oncosieve.fitting.hazard import cumulative_hazards, read_clock, time_functions
from oncosieve.models.learner import Predictor

STEPS_AMONG_CAUSES = 100


@dataclass(frozen=True, eq=False)
class Products(Predictor):
    kind = "spline_products"
    weight_name = "SD of the terms that hold the feature"
    factors: Floats
    """A row for each factor: its term, feature, knot and side. Term 0 is the constant."""
    coefficients: Floats
    """Outputs x terms."""
    importances: Floats

    @property
    def terms(self) -> list[Term]:
        terms: list[Term] = [()] * self.coefficients.shape[1]
        for term, variable, knot, side in self.factors.tolist():
            terms[int(term)] += (Factor(int(variable), knot, int(side)),)
        return terms

    def columns(self, values: Matrix) -> Floats:
        exact = values.astype(np.float64)
        return np.array([evaluate(term, exact) for term in self.terms])

    def scores(self, values: Matrix) -> Floats:
        return self.coefficients @ self.columns(values)

    def weights(self) -> Floats:
        return self.importances[None]


@dataclass(frozen=True, eq=False)
class Hazards(Products):
    """A score is the log hazard ratio, averaged over the training events' times. The curves use the whole model."""

    kind = "spline_hazards"
    effects: Floats
    """Causes x terms: the coefficients in the log hazard, on the clock."""
    slots: Ints
    """Each term's time function."""
    time_knots: Floats
    clock: Floats

    def _by_slot(self, values: Matrix) -> Floats:
        """Causes x time functions x samples."""
        in_slot = np.equal.outer(np.arange(len(self.time_knots) + 1), self.slots)
        return np.asarray(self.effects[:, None] * in_slot @ self.columns(values))

    def hazards(self, values: Matrix, times: Floats) -> Floats:
        """Of the event, per unit of real time: times x samples."""
        paces = np.diff(self.clock[1]) / np.diff(self.clock[0])
        logs = time_functions(self.time_knots, read_clock(self.clock, times)).T @ self._by_slot(values)[0]
        return np.asarray(np.exp(logs) * paces[self.clock[0, 1:-1].searchsorted(times), None])

    def curves(self, values: Matrix, horizons: tuple[float, ...]) -> Floats:
        scores, ends = np.concatenate(self._by_slot(values)), read_clock(self.clock, np.array(horizons))
        # Competing causes share each fall in the event-free probability, over short steps of time.
        steps = STEPS_AMONG_CAUSES if len(self.effects) > 1 else 1
        grid = np.union1d(ends, np.linspace(0, ends.max(initial=0), steps + 1))
        totals = np.array([cumulative_hazards(self.time_knots, scores, reading) for reading in grid])
        free, jumps = np.exp(-totals.sum(axis=1)), np.diff(totals, axis=0, prepend=0)
        shares = jumps[:, 0] / np.maximum(jumps.sum(axis=1), 1e-300)
        incidence = (-np.diff(free, axis=0, prepend=1) * shares).cumsum(axis=0)
        return np.array([free, incidence])[:, grid.searchsorted(ends)]
