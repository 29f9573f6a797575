"""Covariance penalties measured by simulation (Ye 1998; Efron 2004), for any recipe."""

from dataclasses import dataclass, replace

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.classes import Classes
from oncosieve.data.cohort import Cohort
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import Prediction
from oncosieve.data.quantities import Continuous
from oncosieve.errors import InputError
from oncosieve.risk.held_out import HeldOut
from oncosieve.risk.plans import random_for
from oncosieve.risk.settings import Plan
from oncosieve.stats.metrics.classes import losses_by_truth
from oncosieve.stats.resampling import Resample, trained_on

PERTURBED_SHARE = 0.25  # of the outcome's variance: Ye's half a standard deviation
MOST_ATTEMPTS = 1000


@dataclass(frozen=True, eq=False)
class Simulator:
    truth: HeldOut
    """One repeat of cross-validated predictions, taken as each sample's true mean.

    They are the same for all models, so that `selected` can choose again, and being held out they keep the noise that
    a fit to its own samples would understate.
    """

    @property
    def _means(self) -> Floats:
        return self.truth.values[:, np.argsort(self.truth.sample)]

    def variance(self, outcome: Continuous) -> float:
        return float(outcome.unit_deviances(self._means[0]).mean())

    def draw(self, outcome: Outcome, plan: Plan, number: int) -> tuple[Outcome, Floats]:
        """A new outcome, and its noise, scaled so that covariances with it are those of the whole noise.

        `parametric` draws every sample afresh. `perturbation` adds a little noise to a continuous outcome, and draws
        afresh a few of any other.
        """
        random, means, size = random_for(plan, number), self._means, len(self.truth.sample)
        share = 1.0 if plan.name == "parametric" else PERTURBED_SHARE
        if isinstance(outcome, Classes):
            means = means[: len(outcome.labels)]
            for _ in range(MOST_ATTEMPTS):
                fresh = random.random(size) < share
                drawn = (random.random(size) > means.cumsum(axis=0)[:-1]).sum(axis=0)
                classes = replace(outcome, codes=np.where(fresh, drawn, outcome.codes))
                if classes.indicators.sum(axis=1).min() >= 2:  # enough to tune on
                    return classes, fresh * (classes.indicators - means) / share
            raise InputError("Some class is too rare to simulate. Remove `gdf` and `parametric_bootstrap` from `risk`.")
        assert isinstance(outcome, Continuous)
        expected = outcome.expected(means[0])
        if outcome.kind == "count":
            fresh = random.random(size) < share
            observed = np.where(fresh, random.poisson(np.minimum(expected, 1e15)), outcome.observed)
            return replace(outcome, observed=observed), fresh * (observed - expected)[None] / share
        noise = random.normal(0, np.sqrt(share * self.variance(outcome)), size)
        return replace(outcome, observed=noise + (expected if share == 1 else outcome.observed)), noise[None] / share

    def resamples(self, cohort: Cohort, plan: Plan, number: int) -> list[Resample]:
        outcome, everyone = self.draw(cohort.outcome, plan, number)[0], np.ones(len(cohort.samples), bool)
        # The same stream each time, so that fits differ through their outcome and not through their own randomness.
        resample = trained_on(replace(cohort, outcome=outcome), everyone, everyone, plan.folds, random_for(plan, 0))
        return [replace(resample, outcome=outcome)]

    def noises(self, outcome: Outcome, plan: Plan, count: int) -> Floats:
        """Outputs x draws x samples."""
        return np.stack([self.draw(outcome, plan, number)[1] for number in range(1, count + 1)], axis=1)


def _slopes(outcome: Outcome, prediction: Prediction, costs: Floats | None) -> dict[str, Floats]:
    """A loss of the q-class is linear in the outcome, but for a term without the prediction. These are its slopes."""
    if not isinstance(outcome, Continuous):
        return losses_by_truth(prediction, costs)
    expected = outcome.expected(prediction.score)[None]
    deviance = {"deviance": -2 * np.log(np.maximum(expected, 1e-300))} if outcome.kind == "count" else {}
    return {"mse": -2 * expected} | deviance


def optimism(cohort: Cohort, held: HeldOut, noises: Floats, costs: Floats | None) -> dict[str, float]:
    """By how much each loss per sample is lower on the outcomes fitted to than on new ones."""
    scored, (_, draws, samples) = held.scored(cohort), noises.shape
    centred = (noises - noises.mean(axis=1, keepdims=True)).reshape(len(noises), -1)
    slopes = _slopes(scored.outcome, scored.prediction, costs)
    return {metric: -float(np.sum(slope * centred)) / (draws - 1) / samples for metric, slope in slopes.items()}
