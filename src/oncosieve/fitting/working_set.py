"""What the Dantzig selector and the fused lasso share: Newton steps on a few terms, down a path of penalties."""

import math
import warnings
from abc import ABC, abstractmethod

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.fitting.design import Design, Expansion, Solution

RATIO = 0.85
"""Of neighbouring penalties."""
TOLERANCE = 1e-3
"""The largest breach of the optimality conditions, relative to the penalty."""
MOST_ROUNDS, MOST_NEWCOMERS = 1000, 20


class WorkingSetPath(ABC):
    entry: float
    """The penalty below which the first feature enters."""

    def __init__(self, design: Design, key_length: int, tolerance: float) -> None:
        self.design, self._tolerance = design, tolerance
        self._fixed, self._scores = design.empty.parameters, design.empty.scores
        self._keys = np.empty((0, key_length), np.int64)
        """Names each term. The first column is the output that it enters."""
        self._terms, self._amounts = np.empty((0, len(design.weights))), np.empty(0)
        self._penalty = np.inf
        self._expand()

    @abstractmethod
    def _solve(self, penalty: float) -> bool:
        """Gives whether it converged."""

    @abstractmethod
    def solution(self) -> Solution: ...

    def descend(self, penalty: float) -> None:
        """Move to a lower penalty, by short steps, from which Newton's method is safe."""
        if penalty < (start := min(self._penalty, self.entry)):
            for above in range(int(math.log(penalty / start, RATIO) - 1e-9), -1, -1):
                if not self._solve(penalty / RATIO**above):
                    warnings.warn(f"A fit did not converge at penalty {penalty:g}", RuntimeWarning, stacklevel=2)
            self._penalty = penalty

    def _expand(self) -> None:
        design = self.design
        restrained = self._fixed if design.empty.separated else None
        self._local = Expansion(design.likelihood, self._scores, design.fixed_terms, restrained)
        self._pulls = design.pulls(self._local.residuals / design.total)

    def _admit(self, keys: Ints, terms: Floats) -> None:
        self._keys, self._terms = np.vstack([self._keys, keys]), np.vstack([self._terms, terms])
        self._amounts = np.append(self._amounts, np.zeros(len(keys)))

    def _keep(self, kept: Mask) -> None:
        self._keys, self._terms, self._amounts = self._keys[kept], self._terms[kept], self._amounts[kept]

    def _combined(self, amounts: Floats, fixed: Floats) -> Floats:
        by_output = np.equal.outer(np.arange(len(fixed)), self._keys[:, 0]) * amounts
        return np.asarray(by_output @ self._terms + fixed @ self.design.fixed_terms)

    def _move(self, step: Floats, fixed_step: Floats) -> None:
        self._amounts, self._fixed = self._amounts + step, self._fixed + fixed_step
        self._scores = self._combined(self._amounts, self._fixed)
        self._expand()


def largest(gains: Floats, most: int = MOST_NEWCOMERS) -> tuple[Ints, Ints]:
    """The rows and columns of the largest positive entries."""
    places = np.flatnonzero(gains > 0)
    rows, columns = np.divmod(places[np.argsort(-gains.flat[places], kind="stable")[:most]], gains.shape[1])
    return rows, columns
