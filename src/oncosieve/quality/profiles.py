"""Samples as profiles over a fixed few features, which keeps every check cheap at any width."""

from collections.abc import Sequence

import numpy as np

from oncosieve.data.arrays import Matrix
from oncosieve.data.block import Block
from oncosieve.normalize.step import among
from oncosieve.stats.moments import row_medians

MOST_FEATURES = 2_000


def on_common_features(blocks: Sequence[Block], most: int = MOST_FEATURES) -> list[Block]:
    """The blocks cut down to the same features, evenly spaced among those that all of them have."""
    features = blocks[0].features
    for block in blocks[1:]:
        if not np.array_equal(features, block.features):
            features = features[among(features, block.features)]
    features = features[np.linspace(0, len(features) - 1, min(most, len(features))).astype(np.int64)]
    # Cut first, since `select` indexes every name.
    return [block.take(among(block.features, features)).select(features) for block in blocks]


def ranked(values: Matrix) -> Matrix:
    """Each value's mean rank in its sample, from 0 to 1. A gap holds its feature's usual place, and stays a gap.

    This does without `stats.ranks`, since loading numba would take longer than all the checks at ingest.
    """
    gaps = np.isnan(values)
    filled = np.where(gaps, row_medians(values)[:, None], values) if gaps.any() else values
    ranks = np.empty(values.shape[::-1], np.float32)
    for sample, profile in enumerate(np.ascontiguousarray(filled.T)):
        _, places, ties = np.unique(profile, return_inverse=True, return_counts=True)
        ranks[sample] = ((ties.cumsum() - ties / 2) / len(profile))[places]
    ranks[gaps.T] = np.nan
    return ranks.T
