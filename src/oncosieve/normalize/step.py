"""What every normalization step is."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from oncosieve.data.arrays import Ints, Mask, Names
from oncosieve.data.block import Block
from oncosieve.errors import InputError
from oncosieve.settings import Settings

MOST_MISSING = 0.9


class Step(Settings):
    """Settings that can be fitted on training samples and then applied to any one sample."""

    name: ClassVar[str]
    featurewise: ClassVar[bool] = True
    """Each output feature depends on the same input feature alone, so a model need not ask for the others."""

    @property
    def learns(self) -> bool:
        """False for a stateless step, which can run once for all resamples."""
        return True

    def is_idle(self, block: Block) -> bool:
        """True when no choice of training samples could make the step change this block."""
        return False

    def is_fixed(self, block: Block) -> bool:
        """True when every choice of training samples gives the same output for this block."""
        return not self.learns or self.is_idle(block)

    def fit(self, block: Block, counts: Ints) -> "FittedStep":
        """Learn from each sample as many times as `counts` says, and nothing from the others."""
        return FittedStep(self, block.features)

    def apply(self, fitted: "FittedStep", block: Block) -> Block:
        """Transform a block that holds exactly `fitted.features`. A filter has nothing left to do."""
        return block

    def remarks(self, fitted: "FittedStep", block: Block) -> list[str]:
        """What a reader of the report should know about applying the step to this block."""
        return []

    def unscorable(self, fitted: "FittedStep", raw: Block) -> Mask:
        """The new samples whose raw values, of the features that the step reads, give it nothing to go on."""
        return np.zeros(len(raw.samples), bool)

    def narrowed(self, fitted: "FittedStep", outputs: Names) -> "FittedStep":
        """The fit without the features that cannot affect `outputs`."""
        return fitted.keeping(among(fitted.features, outputs)) if self.featurewise else fitted


def mostly_missing(block: Block) -> Mask:
    return np.asarray(np.isnan(block.values).sum(axis=0) > MOST_MISSING * len(block.features))


def blank(block: Block) -> Mask:
    """The samples with nothing but zeros and gaps, as a failed run leaves."""
    return np.asarray(~((block.values > 0) | (block.values < 0)).any(axis=0))


def complete(block: Block, remedy: str = "to the end of `normalize`") -> Block:
    """The block, which must have no gaps."""
    if block.has_missing:
        raise InputError(
            f"{block.origin}: {block.first_where(np.isnan(block.values)).removesuffix('nan')}missing, and no step "
            f"fills it in. Add `- impute` {remedy}."
        )
    return block


def among(names: Names, wanted: Names) -> Mask:
    """`np.isin` for text, which numpy compares pair by pair."""
    return np.fromiter(map(set(wanted.tolist()).__contains__, names.tolist()), bool, len(names))


@dataclass(frozen=True, eq=False)
class FittedStep:
    step: Step
    features: Names
    """The features that the step reads. It drops any other."""
    per_feature: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Arrays whose first axis follows `features`."""
    overall: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __call__(self, block: Block) -> Block:
        return self.step.apply(self, block.select(self.features))

    def remarks(self, block: Block) -> list[str]:
        """Plain sentences about applying the step to this block."""
        return self.step.remarks(self, block.select(self.features))

    def keeping(self, kept: Mask) -> "FittedStep":
        if kept.all():
            return self
        per_feature = {name: array[kept] for name, array in self.per_feature.items()}
        return replace(self, features=self.features[kept], per_feature=per_feature)

    def filtering(self, kept: Mask, block: Block) -> "FittedStep":
        """As `keeping`, for a step's own choice of features, which must leave some."""
        if not np.any(kept):
            raise InputError(
                f"The `{self.step.name}` step under `normalize` leaves no feature of {block.origin}. "
                "Relax its settings, or check that the steps before it leave the values on the scale it expects."
            )
        return self.keeping(kept)
