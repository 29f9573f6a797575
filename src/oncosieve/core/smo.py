"""The support vector dual by sequential minimal optimisation, started from any feasible point.

The pair to update is chosen by second-order information (Fan, Chen and Lin 2005). Library solvers cannot start from
the previous cost's solution, and on wide data most costs then need only a few updates.
"""

import numpy as np

from oncosieve.core.jit import Doubles1, Values, kernel

MOST_UPDATES_PER_SAMPLE = 20_000


@kernel
def solve_dual(
    gram: Values, signs: Doubles1, costs: Doubles1, tolerance: float, duals: Doubles1, decisions: Doubles1
) -> bool:
    """Update `duals` (each times its sample's sign) and fill in every sample's decision value.

    `duals` has one more entry, for the intercept. A sample of cost zero takes no part. Gives whether it converged.
    """
    samples = len(signs)
    lows, highs, gaps, diagonal = np.empty(samples), np.empty(samples), np.empty(samples), np.empty(samples)
    for sample in range(samples):
        lows[sample] = min(0.0, signs[sample] * costs[sample])
        highs[sample] = max(0.0, signs[sample] * costs[sample])
        gaps[sample], diagonal[sample] = signs[sample], gram[sample, sample]
    for source in range(samples):
        if duals[source] != 0:
            for sample in range(samples):
                gaps[sample] -= duals[source] * gram[source, sample]

    top, bottom = 0.0, 0.0
    for _ in range(MOST_UPDATES_PER_SAMPLE * samples):
        rising, top, bottom = 0, -np.inf, np.inf
        for sample in range(samples):
            gap = gaps[sample]
            bottom = min(bottom, gap if duals[sample] > lows[sample] else np.inf)
            if (gap if duals[sample] < highs[sample] else -np.inf) > top:
                rising, top = sample, gap
        if top - bottom <= tolerance:
            break
        falling, best, step = 0, 0.0, 0.0
        for sample in range(samples):
            lead = max(top - gaps[sample], 0.0) if duals[sample] > lows[sample] else 0.0
            distance = max(diagonal[rising] + diagonal[sample] - 2.0 * gram[rising, sample], 1e-12)
            if lead * lead > best * distance:
                falling, best, step = sample, lead * lead / distance, lead / distance
        room_above, room_below = highs[rising] - duals[rising], duals[falling] - lows[falling]
        step = min(step, room_above, room_below)
        duals[rising] = highs[rising] if step == room_above else duals[rising] + step
        duals[falling] = lows[falling] if step == room_below else duals[falling] - step
        for sample in range(samples):
            gaps[sample] -= step * (np.float64(gram[rising, sample]) - gram[falling, sample])

    total, free = 0.0, 0
    for sample in range(samples):
        if lows[sample] < duals[sample] < highs[sample]:
            total += gaps[sample]
            free += 1
    duals[samples] = total / free if free else (top + bottom) / 2
    for sample in range(samples):
        decisions[sample] = signs[sample] - gaps[sample] + duals[samples]
    return top - bottom <= tolerance
