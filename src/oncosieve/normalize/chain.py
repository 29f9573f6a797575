"""Steps in sequence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Ints, Names
from oncosieve.data.block import Block
from oncosieve.errors import InputError
from oncosieve.normalize.step import FittedStep, Step


@dataclass(frozen=True, eq=False)
class FittedChain:
    steps: tuple[FittedStep, ...]
    outputs: Names

    @property
    def inputs(self) -> Names:
        """Every feature that a new sample must have."""
        return self.steps[0].features if self.steps else self.outputs

    def __call__(self, block: Block) -> Block:
        block = block.shared()
        for step in self.steps:
            block = step(block)
        return _complete(block.select(self.outputs))

    def narrowed(self, outputs: Names) -> "FittedChain":
        """The same transformation of `outputs`, asking for no feature that does not affect them."""
        needed, steps = outputs, []
        for step in reversed(self.steps):
            if step.step.featurewise or len(needed) == 0:
                wanted = set(needed.tolist())
                step = step.keeping(np.fromiter((name in wanted for name in step.features), bool))
            steps.append(step)
            needed = step.features
        return FittedChain(tuple(reversed(steps)) if len(outputs) else (), outputs)


def _complete(block: Block) -> Block:
    if block.has_missing:
        raise InputError(
            f"{block.origin}: {block.first_where(np.isnan(block.values)).removesuffix('nan')}missing, and no step "
            "fills it in. Add `- impute` to the end of `normalize`."
        )
    return block


class Chain:
    """Steps bound to a block. Those at the start that learn nothing run once; the rest, for each training set."""

    def __init__(self, steps: Sequence[Step], block: Block) -> None:
        self._stateless: list[FittedStep] = []
        self._start = block.shared()
        for step in steps:
            if step.learns:
                break
            self._stateless.append(step.fit(self._start, np.zeros(len(block.samples), np.int64)))
            self._start = self._stateless[-1](self._start)
        self._start = self._start.shared()
        self._rest = steps[len(self._stateless) :]

    @property
    def is_fixed(self) -> bool:
        """Whether every training set gives the same matrix, so that resamples can be solved as one batch."""
        return all(step.is_idle(self._start) for step in self._rest)

    def fit(self, counts: Ints, for_new_samples: bool = True) -> tuple[FittedChain, Block]:
        """The fitted steps and the whole block as they transform it.

        A step that cannot change this block matters only to new samples, and is otherwise skipped.
        """
        fitted, block = list(self._stateless), self._start
        for step in self._rest:
            if for_new_samples or not step.is_idle(block):
                fitted.append(step.fit(block, counts))
                block = fitted[-1](block)
        return FittedChain(tuple(fitted), block.features), _complete(block).shared()
