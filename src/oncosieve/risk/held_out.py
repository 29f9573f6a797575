"""Predictions for samples that their model never saw. Every estimate of risk is a reduction over these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.data.cohort import Cohort
from oncosieve.io.atomic import replacing
from oncosieve.models.model import Model
from oncosieve.models.recipe import Recipe
from oncosieve.stats.resampling import cross_validation


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The last axis of every array runs over predictions."""

    repeat: Ints
    fold: Ints
    sample: Ints
    values: Floats
    bounds: Floats
    """NaN where the model gives no interval."""
    converged: Mask
    inner_deviance: Floats
    """How the model fared within its own training samples, on which `selected` chooses."""

    @property
    def fits(self) -> Ints:
        """Numbers the fitted models from 0, in the order of the plan."""
        return np.cumsum(np.append(0, (np.diff(self.repeat) != 0) | (np.diff(self.fold) != 0)))

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts], axis=-1) for each in fields(cls)))

    @classmethod
    def load(cls, paths: Iterable[str | Path]) -> "HeldOut":
        parts = []
        for path in paths:
            with np.load(path) as arrays:
                parts.append(cls(**arrays))
        return cls.joined(parts)

    def save(self, path: str | Path) -> None:
        with replacing(path) as partial, partial.open("wb") as stream:
            np.savez(stream, **vars(self))


def cross_validate(
    recipe: Recipe,
    cohort: Cohort,
    folds: int,
    seed: int,
    repeats: Iterable[int],
    on_fit: Callable[[Model], None] = lambda _: None,
) -> HeldOut:
    """Refit the whole recipe on every training set of these repeats. Repeats and folds count from 1."""
    plan = {
        resample: (repeat, fold)
        for repeat in repeats
        for fold, resample in enumerate(cross_validation(cohort, folds, seed, repeat), start=1)
    }
    parts = []
    for resample, (model, prediction) in zip(plan, recipe.fit_and_test(cohort, list(plan)), strict=True):
        on_fit(model)
        samples = np.flatnonzero(resample.test)
        of_fit = (*plan[resample], model.predictor.converged, model.training["inner_deviance"])
        repeat, fold, converged, inner = (np.full(len(samples), each) for each in of_fit)
        bounds = np.full((2, len(samples)), np.nan) if prediction.bounds is None else prediction.bounds
        parts.append(HeldOut(repeat, fold, samples, prediction.values, bounds, converged, inner))
    return HeldOut.joined(parts)


def choose(inner_deviances: Sequence[float] | Sequence[Floats]) -> Ints:
    """The rule behind `selected`: the least deviance within the training samples; of equals, the first."""
    return np.asarray(np.argmin(inner_deviances, axis=0))


def nested_choice(candidates: Sequence[HeldOut]) -> HeldOut:
    """In each fold, the predictions of the candidate that its training samples alone would choose."""
    chosen = choose([candidate.inner_deviance for candidate in candidates])
    columns = zip(*(vars(candidate).values() for candidate in candidates), strict=True)
    return HeldOut(*(np.array(column)[chosen, ..., np.arange(len(chosen))].T for column in columns))
