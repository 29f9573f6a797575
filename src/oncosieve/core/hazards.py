"""Exact integrals of a hazard whose logarithm is linear between knots."""

import math

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, Doubles3, kernel

LARGEST_LOG = 100.0


@kernel
def integrate_hazards(
    knots: Doubles1,
    scores: Doubles2,
    entries: Doubles1,
    exits: Doubles1,
    weights: Doubles1,
    expected: Doubles2,
    blocks: Doubles3,
) -> None:
    """For each cause, `scores` has the coefficients of 1 and of each (1 - time / knot)+ in the log hazard.

    Fills in the weighted integral of the hazard times each of those functions and, unless `blocks` is empty, times
    each pair of them.
    """
    slots, samples = len(knots) + 1, len(exits)
    slopes = np.zeros(slots)
    slopes[1:] = -1 / knots
    for first in range(0, len(scores), slots):
        level, slope, moments = np.zeros(samples), np.zeros(samples), np.zeros((3, samples))
        for slot in range(slots):
            for sample in range(samples):
                level[sample] += scores[first + slot, sample]
                slope[sample] += scores[first + slot, sample] * slopes[slot]
        # The constant comes last, since it lasts longest. `moments` integrate 1, time and its square so far.
        for segment in range(slots):
            slot = (segment + 1) % slots
            start, stop = knots[segment - 1] if segment else 0.0, knots[segment] if slot else np.inf
            for sample in range(samples):
                low = max(entries[sample], start)
                length = min(exits[sample], stop) - low
                if length > 0:
                    log_low = level[sample] + slope[sample] * low
                    mass = weights[sample] * length * math.exp(min(log_low, LARGEST_LOG))
                    z = min(slope[sample] * length, LARGEST_LOG)
                    if abs(z) < 0.01:  # the closed forms cancel
                        plain = 1 + z * (1 / 2 + z * (1 / 6 + z / 24))
                        once = 1 / 2 + z * (1 / 3 + z * (1 / 8 + z / 30))
                        twice = 1 / 3 + z * (1 / 4 + z * (1 / 10 + z / 36))
                    else:
                        growth, inverse = math.exp(z), 1 / z
                        plain = (growth - 1) * inverse
                        once = (growth - plain) * inverse
                        twice = (growth - 2 * once) * inverse
                    moments[0, sample] += mass * plain
                    moments[1, sample] += mass * (low * plain + length * once)
                    moments[2, sample] += mass * (low * (low * plain + 2 * length * once) + length * length * twice)
                level[sample] -= scores[first + slot, sample]
                slope[sample] -= scores[first + slot, sample] * slopes[slot]
                expected[first + slot, sample] = moments[0, sample] + slopes[slot] * moments[1, sample]
            for later in range(segment, slots if len(blocks) else 0):
                other = (later + 1) % slots
                added, multiplied = slopes[slot] + slopes[other], slopes[slot] * slopes[other]
                for sample in range(samples):
                    both = moments[0, sample] + added * moments[1, sample] + multiplied * moments[2, sample]
                    blocks[first + slot, first + other, sample] = blocks[first + other, first + slot, sample] = both
