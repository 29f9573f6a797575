"""Choosing a learner's level by inner cross-validation, for several resamples at once."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.outcome import Outcome
from oncosieve.fitting.calibration import Calibration, calibrate
from oncosieve.models.learner import Fitted, Learner, Sweep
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
            judges = np.full(len(counts), own)
            for fold in () if out_of_bag else np.unique(resample.inner_folds[counts > 0]):
                held_out = resample.inner_folds == fold
                judges[held_out] = self._add(counts * ~held_out, resample.seed)
            self.searches.append(Search(own, counts, judges))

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
    """Of `held_out_scores`, per training sample."""
    calibration: Calibration
    fitted: Callable[[], Fitted]
    own_scores: Floats
    """What the resample's own fit gives its training samples, calibrated."""
    held_out_scores: Floats
    """What each training sample gets from the inner fit that did not see it, calibrated."""
    degrees_of_freedom: float | None


@dataclass(eq=False)
class Search:
    """One resample's way through the grid."""

    own_fit: int
    counts: Floats
    judges: Ints
    """For each training sample, the fit whose score for it is honest."""
    curve: list[dict[str, float]] = field(default_factory=list)
    best: Choice | None = None

    def judge(self, learner: Learner, sweep: Sweep, level: int, scores: Floats, outcome: Outcome) -> None:
        held_out = scores[self.judges, :, np.arange(len(self.judges))].T
        calibration = Calibration.identity(outcome.outputs)
        if learner.needs_calibration:
            calibration = calibrate(outcome, held_out, self.counts)
            held_out = calibration(held_out)
        deviance = outcome.deviance(held_out, self.counts)
        self.curve.append({**sweep.setting(level), "deviance": deviance})
        if self.best is None or deviance < self.best.deviance - LEAST_GAIN * abs(self.best.deviance):
            own = calibration(scores[self.own_fit])
            self.best = Choice(
                level,
                deviance,
                calibration,
                sweep.freeze(self.own_fit),
                own,
                held_out,
                sweep.degrees_of_freedom(self.own_fit),
            )


def tune(learner: Learner, sweep: Sweep, searches: list[Search], outcome: Outcome) -> Iterator[Choice]:
    """Walk the grid until every search is `patience` levels past its best, or at the end of its own levels."""
    running = {search: sweep.levels(search.own_fit) for search in searches}
    fits_of = {search: {search.own_fit, *search.judges.tolist()} for search in searches}
    level = min(levels.start for levels in running.values())
    while running:
        scores = sweep.advance(level, np.array(sorted(set().union(*(fits_of[search] for search in running)))))
        for search, levels in list(running.items()):
            if level in levels:
                search.judge(learner, sweep, level, scores, outcome)
            if search.best and (level + 1 >= levels.stop or level - search.best.level >= sweep.patience):
                del running[search]
        level += 1
    return (search.best for search in searches if search.best)
