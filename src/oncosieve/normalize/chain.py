"""Steps in sequence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Ints, Mask, Names
from oncosieve.data.block import Block
from oncosieve.errors import InputError, listed
from oncosieve.normalize.covariates import Encode
from oncosieve.normalize.genotypes import AlignAlleles
from oncosieve.normalize.impute import Impute
from oncosieve.normalize.step import MOST_MISSING, FittedStep, Step, among, complete, mostly_missing


@dataclass(frozen=True, eq=False)
class FittedChain:
    steps: tuple[FittedStep, ...]
    outputs: Names

    @property
    def inputs(self) -> Names:
        """Every feature that a new sample must have."""
        return self.steps[0].features if self.steps else self.outputs

    def __call__(self, block: Block) -> Block:
        """Transform new samples, in order to score them."""
        self.check(block)
        return self.transform(block)

    def check(self, block: Block) -> None:
        if (empty := self.unscorable(block)).any():
            raise InputError(
                f"{block.origin}: {listed(block.samples[empty])} cannot be scored. The values that the model needs "
                f"are over {MOST_MISSING:.0%} missing, or blank throughout. Measure these again, or leave them out."
            )

    def transform(self, block: Block, keep_gaps: bool = False) -> Block:
        """Fills in even a sample that cannot be scored, so it serves figures only."""
        block = block.shared()
        for step in self.steps:
            block = step(block)
        block = block.select(self.outputs)
        return block if keep_gaps else complete(block)

    def unscorable(self, block: Block) -> Mask:
        """The samples whose output would say nothing about them."""
        # Clinical columns are few, and often have gaps together.
        if any(isinstance(fitted.step, Encode) for fitted in self.steps):
            return np.zeros(len(block.samples), bool)
        empty = mostly_missing(block.select(self.inputs))
        for fitted in self.steps:
            if among(fitted.features, self.inputs).all():  # not so after a reduction
                empty |= fitted.step.unscorable(fitted, block.select(fitted.features))
        return empty

    def remarks(self, block: Block) -> list[str]:
        """Plain sentences about applying the steps to this block."""
        block, remarks = block.shared(), []
        for step in self.steps:
            remarks += step.remarks(block)
            block = step(block)
        return remarks

    def narrowed(self, outputs: Names) -> "FittedChain":
        """The same transformation of `outputs`, asking for no feature that does not affect them."""
        needed, steps = outputs, []
        for fitted in reversed(self.steps if len(outputs) else ()):
            steps.append(fitted.step.narrowed(fitted, needed))
            needed = steps[-1].features
        return FittedChain(tuple(reversed(steps)), outputs)


def _leaving_gaps(steps: Sequence[Step]) -> Sequence[Step]:
    """Without a last step that fills a feature's gaps with one typical value. Any better guess is kept."""
    *earlier, last = steps or [Impute()]
    if isinstance(last, Encode):
        return [*earlier, last.model_copy(update={"fill": False})]
    return earlier if isinstance(last, Impute) and last.method in ("median", "mean") else steps


class Chain:
    """Steps bound to a block. Those at the start that no training set could sway run once; the rest, for each set."""

    def __init__(self, steps: Sequence[Step], block: Block, keep_gaps: bool = False) -> None:
        self._keep_gaps, steps = keep_gaps, _leaving_gaps(steps) if keep_gaps else steps
        # A fixed step may still learn what new samples need, such as how to fill a gap. Its input is kept for that.
        self._fixed: list[tuple[FittedStep, Block | None]] = []
        block = block.shared()
        if "allele" in block.annotation and not any(isinstance(step, AlignAlleles) for step in steps[:1]):
            steps = (AlignAlleles(), *steps)  # whatever the chain, another file may count the other allele
        for step in steps:
            if not step.is_fixed(block):
                break
            block = block.shared() if step.learns else block
            idle = step.is_idle(block)
            fitted = FittedStep(step, block.features) if idle else step.fit(block, np.ones(len(block.samples), int))
            self._fixed.append((fitted, block if step.learns else None))
            block = block if idle else fitted(block)
        self._start, self._rest = block.shared(), steps[len(self._fixed) :]

    @property
    def is_fixed(self) -> bool:
        """Whether every training set gives the same matrix, so that resamples can be solved as one batch."""
        return not self._rest

    def fit(self, counts: Ints, for_new_samples: bool = True) -> tuple[FittedChain, Block]:
        """The fitted steps and the whole block as they transform it.

        A step that cannot change this block matters only to new samples, and is otherwise skipped.
        """
        fitted, block = [], self._start
        for once, source in self._fixed:
            if source is None:
                fitted.append(once)
            elif for_new_samples or not once.step.is_idle(source):
                fitted.append(once.step.fit(source, counts))
        for step in self._rest:
            if for_new_samples or not step.is_idle(block):
                fitted.append(step.fit(block, counts))
                block = fitted[-1](block)
        return FittedChain(tuple(fitted), block.features), (block if self._keep_gaps else complete(block)).shared()
