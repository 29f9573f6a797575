"""Least angle regression and its lasso and forward-stagewise variants (Efron et al. 2004), knot by knot."""

from typing import Literal

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.design import NO_ROWS, Design, Solution
from oncosieve.fitting.glm import ALIASED

Variant = Literal["lar", "lasso", "stagewise"]


class LarsPath:
    """The covariates are first regressed out of the outcome and of each feature that enters."""

    def __init__(self, design: Design, variant: Variant) -> None:
        self._design, self._variant, self._shares = design, variant, design.weights / design.total
        roots = np.sqrt(self._shares)
        self._on_fixed = np.linalg.pinv(design.fixed_terms * roots, rcond=ALIASED**0.5) * roots[:, None]
        self._observed = design.likelihood.outcome.loss_data
        self._pulls = design.pulls(self._adjusted(self._observed) * self._shares)[0]
        self._coefficients = np.zeros(len(self._pulls))
        self._active: Ints = NO_ROWS
        self._moved = 0
        self.knot, self.penalty = 0, float(np.abs(self._pulls).max(initial=0))
        self._end = 1e-9 * max(self.penalty, design.likelihood.outcome.spread(design.weights))
        if self.penalty > self._end:
            self._active = np.abs(self._pulls).argmax(0, keepdims=True)

    def _adjusted(self, terms: Floats) -> Floats:
        return np.asarray(terms - terms @ self._on_fixed @ self._design.fixed_terms)

    def advance(self, knot: int) -> None:
        while self.knot < knot and self.penalty > self._end:
            self._step()
            self.knot += 1

    def _step(self) -> None:
        from scipy.optimize import nnls

        active, signs = self._active, np.sign(self._pulls[self._active])
        terms = self._adjusted(self._design.terms(active)) * signs[:, None]
        gram = terms * self._shares @ terms.T
        speeds = np.linalg.solve(gram, np.ones(len(active)))
        if self._variant == "stagewise" and speeds.min() < 0:  # no coefficient may move against its correlation
            factor = np.linalg.cholesky(gram).T
            speeds = nnls(factor, factor @ speeds, maxiter=100 * len(active))[0]
            kept = speeds > 0
            active, signs, terms, speeds, gram = (
                active[kept],
                signs[kept],
                terms[kept],
                speeds[kept],
                gram[kept][:, kept],
            )
        [falls] = self._design.pulls(speeds[None] @ terms * self._shares)

        # How far the penalty drops before each other feature's correlation catches up, on either side.
        distances = np.full(len(falls), np.inf)
        for side in (1, -1):
            closing = 1 - side * falls
            gaps = np.maximum(self.penalty - side * self._pulls, 0)
            np.minimum(distances, gaps / np.maximum(closing, 1e-9), out=distances, where=closing > 1e-9)
        distances[active] = distances[~self._design.is_candidate] = np.inf
        while (
            len(active) <= self._design.room
            and distances[entering := distances.argmin(0, keepdims=True)] < self.penalty
        ):
            [term] = self._adjusted(self._design.terms(entering))
            overlaps = terms * self._shares @ term
            if term**2 @ self._shares - overlaps @ np.linalg.solve(gram, overlaps) > ALIASED:
                distance, following = distances[entering].item(), np.append(active, entering)
                break
            distances[entering] = np.inf
        else:
            distance, following = self.penalty, active

        crossings = np.full(len(active), np.inf)
        if self._variant == "lasso":
            sizes = self._coefficients[active] * signs
            np.divide(-sizes, speeds, out=crossings, where=(speeds < 0) & (sizes > 0))
        if crossings.min() < distance:
            distance, following = crossings.min(), np.delete(active, crossings.argmin())
        self._coefficients[active] += distance * speeds * signs
        self._coefficients[active[crossings == distance]] = 0
        self._pulls -= distance * falls
        self.penalty, self._active, self._moved = self.penalty - distance, following, len(active)

    def solution(self) -> Solution:
        rows = np.flatnonzero(self._coefficients)
        coefficients = self._coefficients[None, rows]
        fixed = (self._observed - coefficients @ self._design.terms(rows)) @ self._on_fixed
        return Solution(rows, coefficients, fixed, self._design.empty.degrees_of_freedom + max(self._moved, len(rows)))
