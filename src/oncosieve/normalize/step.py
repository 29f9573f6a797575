"""What every normalization step is."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from oncosieve.data.arrays import Ints, Mask, Names
from oncosieve.data.block import Block
from oncosieve.errors import InputError
from oncosieve.settings import Settings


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

    def fit(self, block: Block, counts: Ints) -> "FittedStep":
        """Learn from each sample as many times as `counts` says, and nothing from the others."""
        return FittedStep(self, block.features)

    def apply(self, fitted: "FittedStep", block: Block) -> Block:
        """Transform a block that holds exactly `fitted.features`. A filter has nothing left to do."""
        return block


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
