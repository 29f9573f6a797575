"""Choosing a learner's level by inner cross-validation, for several resamples at once."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.outcome import Outcome
from oncosieve.fitting.calibration import Calibration, calibrate
from oncosieve.models.learner import Fitted, Sweep
from oncosieve.stats.resampling import Resample

# A smaller gain in deviance is solver noise, and no reason to prefer the more flexible model.
LEAST_GAIN = 1e-5


class Fits:
    """The distinct training sets that resamples and their inner folds need. The first is the first resample's."""

    def __init__(self, resamples: Sequence[Resample], out_of_bag: bool) -> None:
        self._known: dict[tuple[int, bytes], int] = {}
        self._weights: list[Floats] = []
        self.seeds: list[int] = []
        self.searches: list[Search] = []
        for resample in resamples:
            counts = resample.counts.astype(np.float64)
            own = self._add(counts, resample.seed)
            if out_of_bag:
                self.searches.append(Search(own, np.array([own]), counts[None]))
                continue
            folds = np.unique(resample.inner_folds[resample.counts > 0])
            held_out = counts * np.equal.outer(folds, resample.inner_folds)
            inner = [self._add(counts - held, resample.seed) for held in held_out]
            self.searches.append(Search(own, np.array(inner), held_out))

    def _add(self, weights: Floats, seed: int) -> int:
        key = (seed, weights.tobytes())
        if key not in self._known:
            self._known[key] = len(self._weights)
            self._weights.append(weights)
            self.seeds.append(seed << 32 | zlib.crc32(key[1]))  # the same in whichever batch the fit is made
        return self._known[key]

    @property
    def weights(self) -> Floats:
        return np.array(self._weights)


@dataclass(frozen=True, eq=False)
class Choice:
    level: int
    deviance: float
    """Per training sample, from fits that did not see it."""
    calibration: Calibration
    fitted: Callable[[], Fitted]


@dataclass(eq=False)
class Search:
    """One resample's way through the grid."""

    own_fit: int
    inner_fits: Ints
    held_out: Floats
    """For each inner fit, the weights of the training samples that judge it."""
    curve: list[dict[str, float]] = field(default_factory=list)
    best: Choice | None = None

    def judge(self, sweep: Sweep, level: int, scores: Floats, outcome: Outcome, calibrated: bool) -> None:
        fits, calibration = self.inner_fits, Calibration.identity(scores.shape[1])
        if calibrated:
            pooled = scores[fits[self.held_out.argmax(axis=0)], :, np.arange(scores.shape[2])].T
            calibration = calibrate(outcome, pooled, self.held_out.sum(axis=0))
            scores, fits = calibration(scores[fits]), np.arange(len(fits))
        deviance = float(outcome.held_out_deviance(scores, fits, self.held_out).sum() / self.held_out.sum())
        self.curve.append({**sweep.setting(level), "deviance": deviance})
        if self.best is None or deviance < self.best.deviance * (1 - LEAST_GAIN):
            self.best = Choice(level, deviance, calibration, sweep.freeze(self.own_fit))


def tune(sweep: Sweep, searches: list[Search], outcome: Outcome, calibrated: bool) -> Iterator[Choice]:
    """Walk the grid until every search is `patience` levels past its best, or at the end of its own levels."""
    running = {search: sweep.levels(search.own_fit) for search in searches}
    level = min(levels.start for levels in running.values())
    while running:
        needed = np.unique(np.concatenate([[search.own_fit, *search.inner_fits] for search in running]))
        scores = sweep.advance(level, needed)
        for search, levels in list(running.items()):
            if level in levels:
                search.judge(sweep, level, scores, outcome, calibrated)
            if search.best and (level + 1 >= levels.stop or level - search.best.level >= sweep.patience):
                del running[search]
        level += 1
    return (search.best for search in searches if search.best)
