"""The fused lasso (Tibshirani et al. 2005): mean loss + penalty x ((1 - fusion) sum |b| + fusion sum |b - next b|).

Sliced by height, any coefficient profile is a pile of flat runs, and its penalty is the sum of theirs. So this is a
lasso whose terms are the sums over runs of neighbours. Few of those are ever needed, and one scan finds them.
"""

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.design import Design, Solution
from oncosieve.fitting.glm import PRIOR_SD
from oncosieve.fitting.working_set import MOST_ROUNDS, TOLERANCE, WorkingSetPath, largest


class FusedPath(WorkingSetPath):
    """`order` lists the features to fuse. `links[j]` is 1 if its j - 1 and j are neighbours, and 0 at both ends."""

    def __init__(self, design: Design, order: Ints, links: Floats, fusion: float, tolerance: float = TOLERANCE) -> None:
        super().__init__(design, 4, tolerance)
        self._order, self._links, self._fusion = order, links, fusion
        self.entry = 1e-12
        while len(runs := self._wanted_runs(self.entry * (1 + 1e-9))):  # Dinkelbach's iteration for the best ratio
            self.entry = float(self._pulls_of(runs, self._terms_of(runs)).max())

    def _wanted_runs(self, penalty: float) -> Ints:
        """The output, sign, start and stop of runs whose pull exceeds their cost."""
        from oncosieve.core.runs import best_runs

        pulls = self._pulls.take(self._order, axis=1)
        gains, ends = np.zeros((2, 2 * len(pulls), len(self._order)))
        best_runs(
            np.vstack([pulls, -pulls]), self._links, penalty * (1 - self._fusion), penalty * self._fusion, gains, ends
        )
        rows, starts = largest(gains)
        return np.column_stack([rows % len(pulls), 1 - 2 * (rows // len(pulls)), starts, ends[rows, starts]]).astype(
            np.int64
        )

    def _heights(self, runs: Ints) -> Floats:
        """The coefficient at which each run costs 1."""
        _, signs, starts, stops = runs.T
        cuts = self._links[starts] + self._links[stops]
        return np.asarray(signs / ((1 - self._fusion) * (stops - starts) + self._fusion * cuts))

    def _terms_of(self, runs: Ints) -> Floats:
        sums = [self.design.terms(self._order[start:stop]).sum(axis=0) for start, stop in runs[:, 2:].tolist()]
        return np.reshape(sums, (len(runs), len(self.design.weights))) * self._heights(runs)[:, None]

    def _pulls_of(self, runs: Ints, terms: Floats) -> Floats:
        return np.asarray((self._local.residuals[runs[:, 0]] * terms).sum(axis=1) / self.design.total)

    def _solve(self, penalty: float) -> bool:
        from scipy.linalg.lapack import dtrtrs
        from scipy.optimize import nnls

        cost = penalty * self.design.total

        def objective(amounts: Floats, fixed: Floats) -> float:
            prior = self.design.empty.separated * np.square(fixed[:, 1:] / PRIOR_SD).sum() / 2
            return float(self.design.likelihood.loss(self._combined(amounts, fixed)) + cost * amounts.sum() + prior)

        for _ in range(MOST_ROUNDS):
            runs = self._wanted_runs(penalty * (1 + self._tolerance))
            breach = np.abs(self._pulls_of(self._keys, self._terms) / penalty - 1).max(initial=0)
            if len(runs) == 0 and breach <= self._tolerance:
                return True
            known = (runs[:, None] == self._keys).all(axis=2).any(axis=1)
            self._admit(runs[~known], self._terms_of(runs[~known]))
            hessian, pulls, following = self._local.reduced(self._terms, self._keys[:, 0])
            # Overlapping runs can be dependent. Damping alters the route, not the optimum.
            factor = np.linalg.cholesky(hessian + 1e-9 * hessian.diagonal().max() * np.eye(len(pulls)))
            target = self._amounts @ factor + dtrtrs(factor, pulls - cost, lower=True)[0]
            step = nnls(factor.T, target, maxiter=100 * len(pulls))[0] - self._amounts
            fixed_step, now = self._local.fixed_step + following @ step, objective(self._amounts, self._fixed)
            while not objective(self._amounts + step, self._fixed + fixed_step) <= now + 1e-12 * abs(now):
                step, fixed_step = step / 2, fixed_step / 2
            self._move(step, fixed_step)
            self._keep(self._amounts > 0)
        return False

    def solution(self) -> Solution:
        profile = np.zeros((len(self._fixed), len(self._order)))
        for (output, _, start, stop), height in zip(self._keys, self._amounts * self._heights(self._keys), strict=True):
            profile[output, start:stop] += height
        starts_group = (np.diff(profile, axis=1, prepend=0) != 0) | (self._links[:-1] == 0)
        groups = int(np.count_nonzero(profile[starts_group]))
        used = profile.any(axis=0) & self.design.is_candidate[self._order]
        return Solution(self._order[used], profile[:, used], self._fixed, self.design.empty.degrees_of_freedom + groups)
