"""Ranks within features and within samples. Neither depends on which samples are for training."""

import numpy as np
from numpy.typing import NDArray

from oncosieve.data.arrays import Matrix, chunks
from oncosieve.data.block import Block


def row_ranks(rows: Matrix) -> NDArray[np.uint32]:
    """Twice the mean rank within each row, from zero. A missing value gets twice the row's length less one."""
    from oncosieve.core.ranks import doubled_midranks

    ranks = np.empty(rows.shape, np.uint32)
    doubled_midranks(rows, np.argsort(rows, axis=1), ranks)
    return ranks


def ranks_within_features(block: Block) -> NDArray[np.uint16]:
    ranks = np.empty(block.values.shape, np.uint16)  # the limit on samples keeps them in range
    for rows in chunks(len(block.features), len(block.samples)):
        ranks[rows] = row_ranks(block.values[rows])
    return ranks


def ranks_within_samples(block: Block) -> NDArray[np.unsignedinteger]:
    """Features x samples, like the block."""
    ranks = np.empty(block.values.shape, np.min_scalar_type(2 * len(block.features)))
    for columns, profiles in block.by_samples():
        ranks[:, columns] = row_ranks(profiles).T
    return ranks
