"""Steps that replace each value by a function of its rank within the sample."""

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints, Mask, Names
from oncosieve.data.block import Block
from oncosieve.normalize.step import FittedStep, Step, among, blank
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
        length = len(block.features)
        total, samples, places = np.zeros(length), 0, np.arange(length, dtype=np.float64)
        for columns, profiles in block.by_samples():
            for profile, count, observed in zip(profiles, counts[columns], block.once(_observed)[columns], strict=True):
                if count and observed > 1:
                    profile.sort()  # gaps go last
                    if observed < length:
                        stretched = places * ((observed - 1) / (length - 1))
                        profile = np.interp(stretched, places[:observed], profile[:observed])
                    total += profile if count == 1 else count * profile.astype(np.float64)
                    samples += count
        return FittedStep(self, block.features, overall={"reference": total / max(samples, 1)})

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        return _at_ranks(block, fitted.overall["reference"]) if fitted.overall else block

    def unscorable(self, fitted: FittedStep, raw: Block) -> Mask:
        return blank(raw) & bool(fitted.overall)

    def narrowed(self, fitted: FittedStep, outputs: Names) -> FittedStep:
        return fitted if fitted.overall else fitted.keeping(among(fitted.features, outputs))


class Rank(Step):
    """Each value's rank among its sample's observed values, from 0 to 1. Ties share their mean rank."""

    name = "rank"
    featurewise = False

    @property
    def learns(self) -> bool:
        return False

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        return _at_ranks(block, np.array([0.0, 1.0]))

    def unscorable(self, fitted: FittedStep, raw: Block) -> Mask:
        return blank(raw)


def _observed(block: Block) -> Ints:
    gaps = np.isnan(block.values).sum(axis=0) if block.has_missing else np.zeros(len(block.samples), np.int64)
    return np.asarray(len(block.features) - gaps)


def _at_ranks(block: Block, reference: Floats) -> Block:
    """Spread each sample's observed values over the whole of `reference`."""
    from oncosieve.core.ranks import values_at_ranks

    ranks, stretches = block.once(ranks_within_samples), (len(reference) - 1) / np.maximum(block.once(_observed) - 1, 1)
    values = block.values if block.values.flags.writeable else np.empty_like(block.values)
    values_at_ranks(ranks, stretches / 2, np.append(reference, reference[-1]), values)
    return block.with_values(values)
