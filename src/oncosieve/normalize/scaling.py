"""Centring and scaling, of each array or of each feature."""

from typing import Literal

import numpy as np

from oncosieve.data.arrays import Ints
from oncosieve.data.block import Block
from oncosieve.normalize.step import FittedStep, Step
from oncosieve.stats.moments import row_medians, row_moments


class ScaleArrays(Step):
    """Centre and scale each sample on its own values."""

    name = "scale_arrays"
    featurewise = False
    center: Literal["mean", "median", "none"] = "mean"
    scale: Literal["sd", "mad", "none"] = "sd"
    """`mad` is scaled to equal the SD of normal values."""

    @property
    def learns(self) -> bool:
        return False

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        centres, spreads = np.zeros(len(block.samples), np.float32), np.ones(len(block.samples), np.float32)
        for columns, profiles in block.by_samples():
            means, variances = row_moments(profiles)
            if self.center != "none":
                centres[columns] = means if self.center == "mean" else row_medians(profiles)
            if self.scale == "sd":
                spreads[columns] = np.sqrt(variances)
            elif self.scale == "mad":
                spreads[columns] = 1.4826 * row_medians(np.abs(profiles - row_medians(profiles)[:, None]))
        values = block.scratch()
        values -= centres
        values /= np.where(spreads > 0, spreads, 1)
        return block.with_values(values)


class Standardize(Step):
    """Give each feature mean 0 and SD 1 in the training samples. Constant features go."""

    name = "standardize"

    def fit(self, block: Block, counts: Ints) -> FittedStep:
        means, variances = np.hstack([row_moments(part) for _, part in block.by_features(counts)])
        learned = {"mean": means.astype(np.float32), "sd": np.sqrt(variances).astype(np.float32)}
        return FittedStep(self, block.features, learned).filtering(variances > 0, block)

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        values = block.scratch()
        values -= fitted.per_feature["mean"][:, None]
        values /= fitted.per_feature["sd"][:, None]
        return block.with_values(values)
