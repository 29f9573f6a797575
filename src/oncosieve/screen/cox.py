"""Per-feature Cox models."""

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Matrix
from oncosieve.data.survival import Survival


def fit_cox(values: Matrix, outcome: Survival, samples: Ints, strata: Ints) -> tuple[Floats, Floats]:
    """The event's log hazard ratio per unit of each feature, and its standard error, among `samples`."""
    from oncosieve.core.cox_screen import fit_each

    order = samples[np.lexsort((-outcome.time[samples], strata[samples]))]
    own = outcome.take(order)
    leavers = np.lexsort((-own.entry, strata[order]))
    ends = np.unique(strata[order], return_counts=True)[1].cumsum()
    slopes, errors = np.empty((2, len(values)))
    fit_each(values, order, own.time, own.entry, (own.status == 1) * 1.0, leavers, ends, slopes, errors)
    return slopes, errors
