"""Filling in missing values."""

from typing import Literal

import numpy as np

from oncosieve.data.arrays import Ints
from oncosieve.data.block import Block
from oncosieve.normalize.step import FittedStep, Step
from oncosieve.stats.moments import row_medians


class Impute(Step):
    """Fill a gap with the feature's training median. A feature never seen in training goes."""

    name = "impute"
    method: Literal["median"] = "median"

    @property
    def guesses(self) -> bool:
        return True

    def is_idle(self, block: Block) -> bool:
        return not block.has_missing

    def fit(self, block: Block, counts: Ints) -> FittedStep:
        medians = np.concatenate([row_medians(part) for _, part in block.by_features(counts)])
        return FittedStep(self, block.features, {"fill": medians}).filtering(~np.isnan(medians), block)

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        if not block.has_missing:
            return block
        values = block.scratch()
        np.copyto(values, fitted.per_feature["fill"][:, None], where=np.isnan(values))
        return block.with_values(values)
