"""The chance that a marker passes every stage, by recursive integration (Armitage, McPherson and Rowe 1969).

A stage's z statistic is weighted by the root of its information. The sum so far, scaled to unit variance under the
null, is the joint statistic. Only the tails beyond each threshold are integrated, so nothing is ever subtracted from 1
and a chance of 1e-8 keeps its relative accuracy.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from oncosieve.data.arrays import Floats, chunks

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
REACH = 6.0  # a grid ends where the density has fallen as far as a normal one has at this many standard deviations
MOST_PANELS = 200
LARGEST_Z = 38.0  # beyond it, a normal tail underflows


class Step(NamedTuple):
    """One stage's information, and the mean (never negative) and standard deviation of its own z statistic."""

    information: float
    mean: float = 0.0
    spread: float = 1.0

    @property
    def width(self) -> float:
        return math.sqrt(self.information) * self.spread


@dataclass(frozen=True, eq=False)
class Survivors:
    """The weighted sums of the markers that are still in the study, as chances on a grid."""

    sums: Floats = field(default_factory=lambda: np.zeros(1))
    chances: Floats = field(default_factory=lambda: np.ones(1))
    information: float = 0.0
    centre: float = 0.0
    """Of the sum, had no marker been dropped."""

    @property
    def share(self) -> float:
        return float(self.chances.sum())

    def beyond(self, step: Step, cut: float) -> float:
        """The chance of having come this far, and of a joint statistic outside the cut after this step."""
        return float(self._beyond(step, cut))

    def _beyond(self, step: Step, cuts: float | Floats) -> Floats:
        centres = (self.sums + step.mean * math.sqrt(step.information)) / step.width
        edges = cuts * math.sqrt(self.information + step.information) / step.width
        return np.asarray((ndtr(centres - edges) + ndtr(-centres - edges)) @ self.chances)

    def replicating(self, step: Step, cut: float) -> float:
        """The chance of having come this far, and of this step alone passing the cut in the same direction."""
        return float(self.chances @ ndtr((np.sign(self.sums) * step.mean - cut) / step.spread))

    def after(self, step: Step, cut: float, following: Step, highest: float) -> "Survivors":
        """Those outside the cut. The grid is fine enough for the `following` step, and serves cuts up to `highest`."""
        information, drift = self.information + step.information, step.mean * math.sqrt(step.information)
        unit, centre = math.sqrt(information), self.centre + drift
        panel, own = min(2.5 * step.width, 2.5 * following.width, 2 * unit), centre / unit

        def tail(side: int) -> tuple[Floats, Floats]:
            low = unit * max(cut, side * own - REACH)
            high = unit * (side * own + math.hypot(max(max(cut, highest) - side * own, 0), REACH))
            panels = min(max(math.ceil((high - low) / panel), 1), MOST_PANELS)
            half = max(high - low, 0) / panels / 2
            sums = side * (low + half * (2 * np.arange(panels)[:, None] + 1 + _NODES)).ravel()
            density, scale = np.empty(len(sums)), step.width * math.sqrt(2)
            for part in chunks(len(sums), len(self.sums)):
                gaps = ((sums[part] - drift) / scale)[:, None] - self.sums / scale
                density[part] = np.exp(-np.minimum(gaps * gaps, 300)) @ self.chances
            return sums, (density.reshape(panels, -1) * _WEIGHTS).ravel() * (half / scale / math.sqrt(math.pi))

        sums, chances = tail(1)
        if math.hypot(max(cut - own, 0), REACH) > cut + own:  # or else the lower tail is nothing beside the upper
            lower = tail(-1) if centre else (-sums, chances)
            sums, chances = np.append(lower[0], sums), np.append(lower[1], chances)
        return Survivors(sums, chances, information, centre)

    def p_values(self, step: Step, statistics: ArrayLike) -> Floats:
        cuts = np.abs(statistics)[:, None]
        return np.concatenate([self._beyond(step, cuts[part]) for part in chunks(len(cuts), len(self.sums))])


def cut_for(wanted: float, *kinds: tuple[float, Survivors, Step]) -> float:
    """The cut that passes the wanted share of all markers, or 0 if fewer are left. Each kind comes with its share."""
    chances, centres, slopes = [], [], []
    for share, survivors, step in kinds:
        chances += 2 * [share * survivors.chances]
        centres += [side * (survivors.sums + step.mean * math.sqrt(step.information)) / step.width for side in (-1, 1)]
        slopes += [np.full(2 * len(survivors.sums), math.sqrt(survivors.information + step.information) / step.width)]
    chance, centre, slope = map(np.concatenate, (chances, centres, slopes))
    if chance.sum() / 2 <= wanted * (1 + 1e-9):
        return 0.0
    low, high, cut = 0.0, math.inf, float(-ndtri(wanted / 2))
    for _ in range(100):  # Newton's method on the log chance, kept within a bracket
        gaps = centre - cut * slope
        passed = float(chance @ ndtr(gaps)) + 1e-300
        density = float((chance * slope) @ np.exp(-np.minimum(gaps * gaps / 2, 300))) / math.sqrt(2 * math.pi)
        move = math.log(passed / wanted) * passed / (density + 1e-300)
        if abs(passed / wanted - 1) < 1e-6 and abs(move) < 1e-5:
            return cut + move
        low, high = (cut, high) if passed > wanted else (low, cut)
        cut = (
            cut + move
            if low < cut + move < min(high, 2 * cut + 1) and abs(move) > 1e-12
            else min((low + high) / 2, 2 * cut + 1)
        )
    return cut
