"""Subsets of a given size, fitted by maximum likelihood: stepwise searches, and the exact one."""

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.design import Design, Expansion, Solution
from oncosieve.fitting.glm import ALIASED, GlmFit, maximise

SHORTLIST = 3
"""How many of the moves that score or Wald tests favour are fitted in full."""
Subset = tuple[int, ...]


class Subsets:
    """Moves among subsets of the candidates, each fitted once."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._shortlist = 1 if design.likelihood.is_quadratic else SHORTLIST  # there the tests are exact
        self._losses: dict[frozenset[int], float] = {}
        self._additions: dict[frozenset[int], Subset] = {}
        self._fitted: tuple[Subset, GlmFit] = ((), design.empty)

    def _terms(self, subset: Subset) -> Floats:
        return self.design.terms(np.array(subset, np.int64))

    def _start(self, subset: Subset) -> Floats:
        """The latest fit's parameters, for the terms that it shares."""
        (known, fit), fixed = self._fitted, len(self.design.fixed_terms)
        own = fit.parameters[:, fixed:] @ np.equal.outer(known, subset)
        return np.hstack([fit.parameters[:, :fixed], own])

    def fit(self, subset: Subset) -> GlmFit:
        if subset != self._fitted[0]:
            self._fitted = subset, self.design.fit(self._terms(subset), self._start(subset))
        return self._fitted[1]

    def loss(self, subset: Subset) -> float:
        """The greatest lower bound, which is 0 where the classes separate."""
        if (key := frozenset(subset)) not in self._losses:
            likelihood, terms = self.design.likelihood, np.vstack([self.design.fixed_terms[1:], self._terms(subset)])
            loss = maximise(likelihood, terms, start=self._start(subset)).loss
            self._losses[key] = 0.0 if likelihood.proves_separation(loss) else loss
        return self._losses[key]

    def solution(self, subset: Subset) -> Solution:
        return self.design.solution(self.fit(subset), np.array(subset, np.int64))

    def _best(self, subsets: list[Subset]) -> Subset:
        return subsets[0] if len(subsets) == 1 else min(subsets, key=self.loss)

    def grown(self, subset: Subset) -> Subset:
        """With the feature that helps most, if any adds something."""
        if (key := frozenset(subset)) not in self._additions:
            statistics = self.design.score_tests(self.fit(subset), self._terms(subset))
            statistics[list(subset)] = 0
            leaders = [row for row in strongest(statistics, self._shortlist).tolist() if statistics[row] > 0]
            self._additions[key] = self._best([(*subset, row) for row in leaders] or [subset])
        return self._additions[key]

    def shrunk(self, subset: Subset) -> Subset:
        """Without the feature that is missed least."""
        fit, fixed = self.fit(subset), len(self.design.fixed_terms)
        outputs, size = fit.parameters.shape
        blocks = np.einsum("ktlt->tkl", fit.unscaled_covariance.reshape(outputs, size, outputs, size))[fixed:]
        effects = fit.parameters.T[fixed:]
        walds = np.einsum("tk,tkl,tl->t", effects, np.linalg.pinv(blocks, rcond=1e-9, hermitian=True), effects)
        return self._best([subset[:place] + subset[place + 1 :] for place in strongest(-walds, self._shortlist)])

    def exchanged(self, subset: Subset) -> Subset:
        """A step forward and a step back, for as long as that improves the fit."""
        while 0 < len(subset) < self.design.room and self.loss(subset) > 0 and (larger := self.grown(subset)) != subset:
            if self.loss(other := self.shrunk(larger)) >= self.loss(subset) * (1 - 1e-9):
                break
            subset = other
        return subset

    def eliminated(self) -> list[Subset]:
        """Backward elimination's subsets, by size."""
        subsets = [tuple(self.design.candidates.tolist())]
        while subsets[-1]:
            subsets.append(self.shrunk(subsets[-1]))
        return subsets[::-1]


class BestSubsets(Subsets):
    """Branch and bound: no subset of some features fits better than all of them together."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        # Strong features first, so that the later branches, which lack them, are cut.
        statistics = design.score_tests(design.empty, self._terms(()))[design.candidates]
        order = design.candidates[strongest(statistics, len(statistics))].tolist()
        greedy: Subset = ()
        for _ in range(min(design.room, 30) if len(order) <= 40 else 0):
            greedy = self.grown(greedy)
        self._order: Subset = (*greedy, *(row for row in order if row not in greedy))

    def best(self, size: int) -> Subset:
        if size and self.design.likelihood.is_quadratic:
            return self._by_least_squares(size)
        self.fit(self._order[:size])
        return self._search((), self._order, size, self._order[:size])

    def _search(self, chosen: Subset, others: Subset, size: int, best: Subset) -> Subset:
        if len(chosen) == size:
            return self._best([best, chosen])
        for place in range(len(others) - size + len(chosen) + 1):
            can_bound = place and len(chosen) + len(others) - place <= min(self.design.room, 30)
            if self.loss(best) == 0 or (can_bound and self.loss(chosen + others[place:]) >= self.loss(best)):
                break
            best = self._search((*chosen, others[place]), others[place + 1 :], size, best)
        return best

    def _by_least_squares(self, size: int) -> Subset:
        from oncosieve.core.subsets import best_subset

        design, scores = self.design, self.design.empty.scores
        misfit = (design.likelihood.outcome.loss_data - scores) / (np.sqrt(2 * design.empty.loss / design.total) or 1)
        terms = np.vstack([self._terms(self._order), misfit])
        stack, best = np.zeros((size, len(terms), len(terms))), np.arange(size)
        local = Expansion(design.likelihood, scores, design.fixed_terms)
        stack[0] = local.reduced(terms, np.zeros(len(terms), np.int64))[0] / design.total
        best_subset(stack, ALIASED, best)
        return tuple(self._order[place] for place in best)


def strongest(statistics: Floats, count: int) -> Ints:
    """The places of the largest, in order. Ties go to the earlier."""
    if count >= len(statistics):
        return np.argsort(-statistics, kind="stable")
    leaders = np.flatnonzero(statistics >= np.partition(statistics, -count)[-count])
    return leaders[np.argsort(-statistics[leaders], kind="stable")[:count]]
