"""Adjusting p-values for the number of tests."""

import numpy as np

from oncosieve.data.arrays import Floats


def benjamini_hochberg(p_values: Floats) -> Floats:
    """The least false discovery rate at which each test is a discovery. NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    stepped = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(stepped[::-1])[::-1]
    return q_values
