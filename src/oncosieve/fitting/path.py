"""The elastic-net path solver, for every outcome and a batch of weightings of one matrix."""

import warnings

import numpy as np

from oncosieve.core.families import GAUSSIAN
from oncosieve.data.arrays import Floats, Ints, Matrix
from oncosieve.data.outcome import Outcome
from oncosieve.stats.moments import centres_and_inverse_scales

STEP = 0.01 ** (1 / 99)
"""The ratio of neighbouring penalties: 100 of them span a factor of 100."""
STRONG_RULE_REACH = 2 * STEP - 1
TOLERANCE = 2e-3
"""The largest breach of the optimality conditions, relative to the penalty."""


class PenalizedPath:
    """Minimises mean loss + penalty x sum of factor x (mixing |b| + (1 - mixing) b^2 / 2), as glmnet does.

    `b` are the coefficients of features standardised within each fit's own training samples, unless `standardize`
    is off. The fits move down the path together, so that one matrix product checks them all.
    """

    def __init__(
        self,
        values: Matrix,
        outcome: Outcome,
        weights: Floats,
        mixing: float,
        factors: Matrix | None = None,
        standardize: bool = True,
        tolerance: float = TOLERANCE,
    ) -> None:
        self._values, self._outcome, self._mixing, self._tolerance = values, outcome, mixing, tolerance
        self._weights = weights / weights.sum(axis=1, keepdims=True)
        self._factors = np.ones(len(values), np.float32) if factors is None else factors
        self._centres, self.inverse_scales = centres_and_inverse_scales(values, weights)
        if not standardize:
            self.inverse_scales = np.sign(self.inverse_scales)
        shape = (len(weights), outcome.outputs, len(values))
        self._working, self._sizes = np.empty(shape, np.uint32), np.zeros(shape[:2], np.int64)
        self._coefficients, self._previous = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self._pulls = np.empty(shape, np.float32)
        self._intercepts = np.array([outcome.null_scores(row) for row in weights])
        self._spreads = np.array([outcome.spread(row) for row in weights])
        # Squared error grows with the square of the outcome's unit; this keeps the mixing the same in any unit.
        self._l2_units = self._spreads if outcome.family == GAUSSIAN else np.ones(len(weights))
        self._previous_intercepts = self._intercepts.copy()
        self.scores = np.empty((*shape[:2], values.shape[1]))
        """Fits x outputs x samples at the current penalty, held-out samples included."""
        self._penalty, self._last_step = np.inf, np.inf
        self.entry_levels = self._fit_unpenalized()
        """For each fit, the L1 penalty below which the first penalized feature enters."""

    def _fit_unpenalized(self) -> Floats:
        free = np.flatnonzero(self._factors == 0)
        self._working[:, :, : len(free)], self._sizes[:] = free, len(free)
        fits = np.arange(len(self._weights))
        pulls = self._solve(fits, l1=0.0, l2=0.0, stride=-1.0, tolerances=1e-5 * self._spreads)
        per_factor = np.divide(1, self._factors, out=np.zeros_like(self._factors), where=self._factors > 0)
        strengths = (np.abs(pull) * scale * per_factor for pull, scale in zip(pulls, self.inverse_scales, strict=True))
        levels = np.array([max(strength.max(initial=0), 1e-12) for strength in strengths], np.float64)
        self._previous[:, :, free], self._previous_intercepts[:] = (self._coefficients[:, :, free], self._intercepts)
        self._renew(pulls, fits, levels if self._mixing else 0 * levels)
        return levels

    def _solve(self, fits: Ints, l1: float, l2: float, stride: float, tolerances: Floats) -> Matrix:
        """Solve on the working sets. Gives minus the gradient for every feature."""
        from oncosieve.core.path import solve

        residuals = np.empty((len(fits), *self.scores.shape[1:]), np.float32)
        failures = solve(
            self._values, self._outcome.family, self._outcome.loss_data, self._weights, self._centres,
            self.inverse_scales, self._factors, self._working, self._sizes, self._coefficients, self._previous,
            self._intercepts, self._previous_intercepts, self.scores, fits, l1, l2 / self._l2_units, stride,
            tolerances, residuals,
        )  # fmt: skip
        if failures:
            warnings.warn(f"{failures} fits did not converge at penalty {l1 + l2:g}", RuntimeWarning, stacklevel=2)
        pulls = self._pulls[: len(fits)]
        stacked = residuals.reshape(-1, residuals.shape[2])
        np.matmul(stacked, self._values.T, out=pulls.reshape(len(stacked), -1))
        return pulls

    def _renew(self, pulls: Matrix, fits: Ints, entry_levels: Floats) -> Ints:
        """Choose the next working sets. Gives the fits that had left out a feature they need."""
        from oncosieve.core.path import renew_working_sets

        missed = np.empty(len(fits), np.int64)
        renew_working_sets(
            pulls, self.inverse_scales, self._factors, self._working, self._sizes, self._coefficients,
            self._previous, fits, entry_levels, STRONG_RULE_REACH, missed,
        )  # fmt: skip
        return fits[missed > 0]

    def descend(self, penalty: float, fits: Ints) -> None:
        """Move `fits` to a penalty below the last. A fit that is left out once must stay out."""
        if self._mixing:  # the strong rule holds only over short steps
            start = min(self._penalty, self.entry_levels[fits].max() / self._mixing)
            for steps_above in range(int(np.log(penalty / start) / np.log(STEP) - 1e-9), 0, -1):
                self._step(penalty / STEP**steps_above, fits)
        self._step(penalty, fits)

    def _step(self, penalty: float, fits: Ints) -> None:
        l1, l2 = penalty * self._mixing, penalty * (1 - self._mixing)
        step = np.log(self._penalty / penalty)
        stride = min(step / self._last_step, 1.0) if 0 < self._last_step < np.inf else 0.0
        self._penalty, self._last_step = penalty, step
        # Without an L1 term, a gradient g leaves at most g^2 / (2 x penalty) of the objective to gain.
        scales = l1 or 0.05 * self._spreads * np.minimum(np.sqrt(l2 / self._spreads), 1.0)
        tolerances = np.maximum(self._tolerance * scales, 2e-7 * self._spreads)
        fits = fits[self.entry_levels[fits] > l1]
        while len(fits):
            pulls = self._solve(fits, l1, l2, stride, tolerances)
            fits, stride = self._renew(pulls, fits, (l1 + tolerances[fits]) * (l1 > 0)), -1.0

    def solution(self, fit: int) -> tuple[Ints, Floats, Floats]:
        """The features in use, their coefficients on the scale of the matrix (outputs first), and the intercepts."""
        members = [row[:size] for row, size in zip(self._working[fit], self._sizes[fit], strict=True)]
        rows = (members[0] if len(members) == 1 else np.unique(np.concatenate(members))).astype(np.int64)
        rows = rows[self._coefficients[fit][:, rows].any(axis=0)]
        coefficients = self._coefficients[fit][:, rows].astype(np.float64) * self.inverse_scales[fit, rows]
        return rows, coefficients, self._intercepts[fit] - coefficients @ self._centres[fit, rows]
