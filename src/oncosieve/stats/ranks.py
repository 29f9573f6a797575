"""Ranks within features and within samples. Neither depends on which samples are for training."""

import numpy as np
from numpy.typing import NDArray

from oncosieve.data.arrays import Matrix, chunks
from oncosieve.data.block import Block


def row_ranks(rows: Matrix) -> NDArray[np.uint32]:
    """Twice the mean rank within each row, from zero. A missing value gets twice the row's length less one."""
    from oncosieve.core.ranks import doubled_midranks, pack_with_places

    # Sorting values that carry their places is twice as quick as `argsort`, and far quicker if there are gaps.
    keys, ranks = np.empty(rows.shape, np.int64), np.empty(rows.shape, np.uint32)
    pack_with_places(np.ascontiguousarray(rows, np.float32), keys)
    keys.sort(axis=1)
    doubled_midranks(keys, ranks)
    return ranks


def ranks_within_features(block: Block) -> NDArray[np.uint16]:
    ranks = np.empty(block.values.shape, np.uint16)  # the limit on samples keeps them in range
    for rows in chunks(len(block.features), len(block.samples)):
        ranks[rows] = row_ranks(block.values[rows])
    return ranks


def ranks_within_samples(block: Block) -> NDArray[np.uint32]:
    """Features x samples, like the block."""
    ranks = np.empty(block.values.shape, np.uint32)
    for columns, profiles in block.by_samples():
        found = row_ranks(profiles)
        for rows in chunks(len(ranks), 1, cells=256):
            ranks[rows, columns] = found[:, rows].T
    return ranks
