"""Quantile normalization against a stored reference."""

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Ints, chunks
from oncosieve.data.block import Block
from oncosieve.normalize.step import FittedStep, Step
from oncosieve.settings import Whole
from oncosieve.stats.ranks import ranks_within_samples


class Quantile(Step):
    """Give every sample the mean distribution of the training samples. Ties and gaps are treated as in limma."""

    name = "quantile"
    featurewise = False
    min_features: Whole = Field(default=2, ge=2)
    """Leave a smaller table as it is: on a small panel, a shift of the whole distribution can be the signal."""

    def is_idle(self, block: Block) -> bool:
        return len(block.features) < self.min_features

    def fit(self, block: Block, counts: Ints) -> FittedStep:
        if self.is_idle(block):
            return FittedStep(self, block.features)
        grid = np.linspace(0, 1, len(block.features))
        total, samples = np.zeros(len(grid)), 0
        for columns, profiles in block.by_samples():
            for profile, count in zip(profiles, counts[columns], strict=True):
                if count == 0:
                    continue
                profile.sort()
                observed = profile[: np.searchsorted(profile, np.float32(np.nan))]
                if len(observed) == len(grid):
                    total += observed if count == 1 else count * observed
                elif len(observed) > 1:
                    total += count * np.interp(grid, np.linspace(0, 1, len(observed)), observed)
                samples += count * (len(observed) > 1)
        return FittedStep(self, block.features, overall={"reference": total / max(samples, 1)})

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        if not fitted.overall:
            return block
        reference, ranks = fitted.overall["reference"], block.once(ranks_within_samples)
        places, missing = np.arange(len(reference)), 2 * len(reference) - 1
        by_rank = np.append(np.interp(np.arange(missing) / 2, places, reference), np.nan).astype(np.float32)
        values = np.empty_like(block.values)
        for rows in chunks(len(values), values.shape[1], cells=1 << 15):
            by_rank.take(ranks[rows], out=values[rows], mode="clip")
        if block.has_missing:
            observed = len(reference) - (ranks == missing).sum(axis=0)
            for sample in np.flatnonzero(observed < len(reference)):
                own = ranks[:, sample]
                stretched = own / 2 * (len(reference) - 1) / max(observed[sample] - 1, 1)
                values[:, sample] = np.where(own == missing, np.nan, np.interp(stretched, places, reference))
        return block.with_values(values)
