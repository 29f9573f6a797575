"""How far new samples sit from the discovery cohort."""

from typing import NamedTuple

import numpy as np

from oncosieve.data.arrays import Ints, Matrix
from oncosieve.normalize.transforms import NORMAL_QUARTILE
from oncosieve.stats.moments import row_moments

LARGE, TIMES_CHANCE = 0.5, 3


class Shift(NamedTuple):
    size: float
    """The median over features of the gap between the means, in discovery SDs."""
    chance: float
    """What sampling alone would give."""

    @property
    def is_large(self) -> bool:
        return self.size > max(LARGE, TIMES_CHANCE * self.chance)


def shift(new: Matrix, new_classes: Ints, discovery: Matrix, classes: Ints) -> Shift:
    """Each new sample is set against its own class, so that another mix of classes is no shift."""
    means = np.stack([row_moments(discovery[:, classes == code])[0] for code in range(classes.max() + 1)], axis=1)
    gaps = np.abs(row_moments(new - means.astype(np.float32)[:, new_classes])[0])
    variances = row_moments(discovery)[1]
    usable = (variances > 0) & ~np.isnan(gaps)
    size = float(np.median(gaps[usable] / np.sqrt(variances[usable]))) if usable.any() else np.nan
    shares = np.bincount(new_classes, minlength=means.shape[1]) / len(new_classes)
    return Shift(size, NORMAL_QUARTILE * float(np.sqrt(1 / len(new_classes) + shares**2 @ (1 / np.bincount(classes)))))
