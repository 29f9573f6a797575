"""James and Stein's positive-part estimator."""

import numpy as np

from oncosieve.data.arrays import Floats


def james_stein(effects: Floats, errors: Floats, toward_mean: bool) -> Floats:
    """Effects drawn toward zero, or toward their precision-weighted mean, by one common factor.

    The factor comes from the effects in units of their standard errors, where its formula holds.
    """
    known = np.isfinite(effects) & np.isfinite(errors) & (errors > 0)
    spare = known.sum() - 2 - toward_mean
    if spare <= 0:
        return np.where(known, effects, np.nan)
    precisions = errors[known] ** -2.0
    centre = np.average(effects[known], weights=precisions) if toward_mean else 0.0
    spread = (effects[known] - centre) ** 2 @ precisions
    return np.where(known, centre + (1 - spare / max(spread, spare)) * (effects - centre), np.nan)
