"""Populations whose true risk is known, and a learner quick enough to refit millions of times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, as_names
from oncosieve.data.block import Block
from oncosieve.data.classes import Classes
from oncosieve.data.cohort import ONLY_LAYER, Cohort
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import Prediction
from oncosieve.data.quantities import Continuous, Count
from oncosieve.data.survival import Survival
from oncosieve.models.tuning import Fits
from oncosieve.risk.held_out import HeldOut
from oncosieve.stats.metrics import Scored
from oncosieve.stats.resampling import Resample


@dataclass(frozen=True)
class World:
    kind: str
    signal: float
    """The standard deviation of the true score, which the first `causes` features make up."""
    features: int = 100
    causes: int = 4
    rough: bool = False
    """Correlated features, unequal classes, heavier tails, overdispersion and more censoring."""

    def draw(self, samples: int, random: np.random.Generator) -> Cohort:
        values = random.standard_normal((self.features, samples))
        if self.rough:  # each cause has its own module of features
            modules = random.standard_normal((20, samples))[np.arange(self.features) % 20]
            values = np.sqrt(0.8) * values + np.sqrt(0.2) * modules
        outcome = self._outcome(values, random)
        if isinstance(outcome, Classes) and outcome.indicators.sum(axis=1).min() < 3:  # the workflow would refuse it
            return self.draw(samples, random)
        names = (as_names(f"{index:05}" for index in range(size)) for size in values.shape)
        block = Block(values.astype(np.float32), *names).shared()
        return Cohort(block.samples, outcome, np.arange(samples), {ONLY_LAYER: block})

    def _outcome(self, values: Floats, random: np.random.Generator) -> Outcome:
        size, rough = values.shape[1], self.rough
        first, second = (
            self.signal * values[: 2 * self.causes].reshape(2, self.causes, -1).sum(axis=1) / self.causes**0.5
        )
        if self.kind in {"binary", "multiclass"}:
            logits = np.array([np.full(size, 1.0 * rough), 2 * first, 2 * second][: 2 + (self.kind != "binary")])
            codes = (logits + random.gumbel(size=logits.shape)).argmax(axis=0)
            return Classes(self.kind, tuple("ABC"[: len(logits)]), codes)
        if self.kind == "continuous":
            return Continuous(first + (random.standard_t(8, size) if rough else random.standard_normal(size)))
        if self.kind == "count":
            exposure = random.uniform(1, 3, size)
            rates = np.exp(0.5 + first / 3) * (random.gamma(8, 1 / 8, size) if rough else 1)
            return Count(random.poisson(exposure * rates).astype(float), exposure=exposure)
        failure, censoring = random.exponential(np.exp(-first)), random.uniform(0, 2.5 if rough else 5, size)
        status = (failure < censoring).astype(np.int64)
        return Survival(np.minimum(failure, censoring), status, np.full(size, -np.inf), horizons=(0.7,))


@dataclass(frozen=True)
class Compound:
    """One Newton step from no model for each feature alone, on the `top` features, shrunk by non-negative garrote."""

    top: int
    threshold: float = 0.0
    """Of the squared z-statistic."""
    damping: float = 0.7

    def predict(self, cohort: Cohort, outcome: Outcome, counts: Floats, new: Floats) -> Floats:
        values = cohort.blocks[ONLY_LAYER].values
        null = outcome.null_scores(counts)[:, None]
        residuals, curvatures = outcome.derivatives(null.repeat(len(counts), axis=1), counts)
        information = curvatures.sum(axis=1, keepdims=True) + 1e-9
        slopes = residuals.astype(np.float32) @ values.T / information
        squares = (slopes**2 * information).mean(axis=0) / (
            outcome.spread(counts) ** 2 if outcome.kind == "continuous" else 1
        )
        kept = np.argsort(-squares)[: self.top]
        slopes = slopes[:, kept] * self.damping * np.maximum(1 - self.threshold / (squares[kept] + 1e-12), 0)
        response = outcome.fit_response(null + slopes @ values[kept], counts)
        return response.values(null + slopes @ new[kept])

    def refit(self, cohort: Cohort, draws: Mapping[int, Sequence[Resample]]) -> HeldOut:
        parts, values = [], cohort.blocks[ONLY_LAYER].values
        for draw, resamples in draws.items():
            for fold, resample in enumerate(resamples):
                test, counts = np.flatnonzero(resample.test), resample.counts
                predicted = self.predict(cohort, resample.outcome or cohort.outcome, 1.0 * counts, values[:, test])
                ones = np.ones_like(test)
                filler = np.full((2, len(test)), np.nan), ones > 0, 0.0 * ones, ones * counts.sum()
                parts.append(HeldOut(draw * ones, fold * ones, test, predicted, *filler, counts[test]))
        return HeldOut.joined(parts)

    def validate(self, cohort: Cohort, new: Cohort) -> Scored:
        values = self.predict(cohort, cohort.outcome, np.ones(len(cohort.units)), new.blocks[ONLY_LAYER].values)
        return unseen(Prediction(cohort.outcome.response, values), new)


def unseen(prediction: Prediction, cohort: Cohort) -> Scored:
    return Scored(prediction, cohort.outcome, cohort.units, np.zeros_like(cohort.units), resampled=False)


def twenty_candidates(cohort: Cohort, draw: int, folds: Sequence[Resample]) -> list[HeldOut]:
    """Mean-difference rules for two classes, each on its own features: unrelated models flatter their best the most."""
    outcome, fits = folds[0].outcome or cohort.outcome, Fits(folds, out_of_bag=False)
    weights, cases, size = fits.weights, outcome.strata, len(cohort.units)
    values = cohort.blocks[ONLY_LAYER].values.reshape(20, -1, size)
    shares = (weights @ cases / weights.sum(axis=1))[:, None]
    slopes = (weights * (cases - shares)) @ values.transpose(0, 2, 1) / weights.sum(axis=1)[:, None]
    risks = 1 / (1 + (1 - shares) / shares * np.exp(-2 * slopes @ values))  # models x fits x samples
    losses, ones = -2 * np.log(np.where(cases, risks, 1 - risks)), np.ones(size, np.int64)
    inner = np.array([losses[:, search.judges, np.arange(size)] @ search.counts for search in fits.searches])
    fold, sample = np.nonzero([resample.test for resample in folds])
    held = risks[:, np.array([search.own_fit for search in fits.searches])[fold], sample]
    trained, no_bounds = size - np.bincount(fold)[fold], np.full((2, size), np.nan)
    return [
        HeldOut(draw * ones, fold, sample, np.array([1 - own, own]), no_bounds, ones > 0, deviance, trained, 0 * ones)
        for own, deviance in zip(held, inner[fold].T, strict=True)
    ]
