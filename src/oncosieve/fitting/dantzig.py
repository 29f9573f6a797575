"""The Dantzig selector (Candes and Tao 2007): the least L1 norm at which no score exceeds the penalty.

Beyond least squares the scores are not linear in the coefficients, and the programme is solved again at each Newton
step. Only a working set of features has columns and rows in it. A feature joins when its constraint, or that of the
dual programme, is broken.
"""

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.fitting.design import Design, Solution
from oncosieve.fitting.working_set import MOST_ROUNDS, TOLERANCE, WorkingSetPath, largest

CURVED_TOLERANCE = 1e-2  # a fifteenth of the gap between penalties
PRUNED_ROUNDS = 30  # after these the working set only grows, so that it cannot go round in circles
LONGEST_MOVE = 3.0  # on the scale of the link


class DantzigPath(WorkingSetPath):
    def __init__(self, design: Design, tolerance: float = CURVED_TOLERANCE) -> None:
        super().__init__(design, 2, min(tolerance, TOLERANCE) if design.likelihood.is_quadratic else tolerance)
        self.entry = float(np.abs(self._pulls).max(initial=1e-12))

    def _solve(self, penalty: float) -> bool:
        design, settled = self.design, False
        dual_pulls, duals = np.zeros_like(self._pulls), np.ones(len(self._keys))
        limits, last = np.full(len(duals), np.inf), np.zeros(len(duals))
        for rounds in range(MOST_ROUNDS):
            breaches = np.abs(self._pulls) / penalty - 1 - self._tolerance
            outsiders = np.abs(dual_pulls)
            outsiders[*self._keys.T] = 0
            slack = self._tolerance * (1 if design.likelihood.is_quadratic else 10)
            if settled and breaches.max() <= 0 and outsiders.max() <= 1 + slack:
                self._keep((self._amounts != 0) | (duals != 0))
                return True
            breaches = np.maximum(breaches, np.abs(dual_pulls) - 1 - self._tolerance)
            if 0 < rounds < PRUNED_ROUNDS:
                kept = (self._amounts != 0) | (duals != 0) | (breaches[*self._keys.T] > -0.1)
                self._keep(kept)
                limits, last = limits[kept], last[kept]
            breaches[*self._keys.T] = 0
            outputs, rows = largest(breaches)
            self._admit(np.column_stack([outputs, rows]), design.terms(rows))
            if len(rows):  # newcomers change what the others should be
                limits, last = np.append(2 * limits, np.full(len(rows), np.inf)), np.zeros(len(self._keys))
            hessian, pulls, following = self._local.reduced(self._terms, self._keys[:, 0])
            hessian, pulls = hessian / design.total, pulls / (design.total * penalty)
            while not (found := _solve_programme(hessian, pulls, self._amounts / penalty, limits / penalty)):
                if np.isinf(limits).all():
                    return False
                limits = np.where(limits < LONGEST_MOVE, 4 * limits, np.inf)
            step, duals = found[0] * penalty - self._amounts, found[1]
            fixed_step = self._local.fixed_step + following @ step
            dual_pulls = design.pulls(self._hessian_times(self._combined(duals, following @ duals)) / design.total)
            length, settled = 0.0, True
            if not design.likelihood.is_quadratic:
                length = np.abs(self._combined(step, fixed_step)[:, design.weights > 0]).max()
                # Curved constraints can put the optimum between vertices. Moves that turn back are reined in.
                turned = (step * last < 0) & (np.abs(step) > np.abs(last) / 3) & (np.abs(step) > 1e-9)
                limits = np.where(turned, np.abs(step) / 2, limits * (1 + 0.3 * (step * last > 0)))
                size = np.abs(self._amounts).sum()
                # Once the norm stops changing, all that is left is to meet the constraints.
                steady = abs(np.abs(self._amounts + step).sum() - size) <= self._tolerance * size
                settled = rounds > 1 and steady and length < 3 * self._tolerance**0.5
            stride = LONGEST_MOVE / max(length, LONGEST_MOVE)
            self._move(stride * step, stride * fixed_step)
            last = stride * step
        return False

    def _hessian_times(self, direction: Floats) -> Floats:
        """By a central difference, which serves every outcome and is exact to about eight digits."""
        outcome, weights = self.design.likelihood.outcome, self.design.weights
        stride = 1e-4 * outcome.spread(weights) ** self.design.likelihood.is_quadratic
        stride /= np.abs(direction[:, weights > 0]).max() or 1.0
        behind, ahead = (outcome.derivatives(self._scores + sign * stride * direction, weights)[0] for sign in (-1, 1))
        return np.asarray((behind - ahead) / (2 * stride))

    def solution(self) -> Solution:
        active = np.abs(self._amounts) > 1e-10 * np.abs(self._amounts).max(initial=0)
        rows, places = np.unique(self._keys[active, 1], return_inverse=True)
        coefficients = np.zeros((len(self._fixed), len(rows)))
        coefficients[self._keys[active, 0], places] = self._amounts[active]
        return Solution(rows, coefficients, self._fixed, self.design.empty.degrees_of_freedom + int(active.sum()))


def _solve_programme(hessian: Floats, pulls: Floats, now: Floats, limits: Floats) -> tuple[Floats, Floats] | None:
    """The b of least L1 norm with |pulls - hessian @ (b - now)| <= 1 and |b - now| <= limits, if there is one.

    Also gives the multipliers of the first constraints.
    """
    from oncosieve.core.simplex import least_norm

    scale, (primal, dual) = hessian.diagonal().max(initial=1e-300), np.empty((2, len(pulls)))
    centres, widths = np.append(scale * now, pulls + hessian @ now), np.append(scale * limits, np.ones(len(pulls)))
    if not least_norm(np.ascontiguousarray(hessian / scale), centres - widths, centres + widths, primal, dual):
        return None
    return primal / scale, dual / scale
