"""Elastic-net least squares by coordinate descent, in single precision."""

import numpy as np

from oncosieve.core.jit import Singles1, Singles2, Values, helper

MOST_SWEEPS = 500


@helper
def centred_dot(values: Values, row: int, centre: np.float32, vector: Singles1) -> np.float32:
    total = np.float32(0)
    for sample in range(len(vector)):
        total += (values[row, sample] - centre) * vector[sample]
    return total


@helper
def add_centred(values: Values, row: int, centre: np.float32, times: np.float32, vector: Singles1) -> None:
    for sample in range(len(vector)):
        vector[sample] += (values[row, sample] - centre) * times


@helper
def descend(
    rows: Singles2,
    scales: Singles1,
    misfit: Singles1,
    coefficients: Singles1,
    factors: Singles1,
    l1: float,
    l2: float,
    tolerance: float,
) -> None:
    """Scale `rows`, then update `coefficients` and `misfit` until no gradient is off by more than `tolerance`."""
    count, samples = rows.shape
    norms = np.empty(count, np.float32)
    for slot in range(count):
        norm = np.float32(0)
        for sample in range(samples):
            rows[slot, sample] *= scales[slot]
            norm += rows[slot, sample] * rows[slot, sample]
        norms[slot] = norm
    for _ in range(MOST_SWEEPS):
        worst = 0.0
        for slot in range(count):
            pull = np.float32(0)
            for sample in range(samples):
                pull += rows[slot, sample] * misfit[sample]
            old, stiffness = coefficients[slot], norms[slot] + l2 * factors[slot]
            target = pull + norms[slot] * old
            size = max(abs(target) - l1 * factors[slot], 0.0) / stiffness
            new = np.float32(size if target > 0 else -size)
            if new != old and stiffness > 0:
                change = new - old
                coefficients[slot] = new
                for sample in range(samples):
                    misfit[sample] -= change * rows[slot, sample]
                worst = max(worst, abs(change) * stiffness)
        if worst <= tolerance:
            break
