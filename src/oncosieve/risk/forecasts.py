"""A model's predictions of one target, on the scale of its link, and regressions of the truth on them."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from oncosieve.data.arrays import Floats, Mask
from oncosieve.data.classes import ClassResponse, shifted
from oncosieve.data.outcome import Outcome
from oncosieve.data.quantities import Continuous
from oncosieve.data.survival import Survival
from oncosieve.fitting.glm import fit_glm
from oncosieve.stats import intervals
from oncosieve.stats.metrics.scored import UNDEFINED, Estimate, Scored
from oncosieve.stats.targets import targets_of

LEAST_PROBABILITY = 1e-12
MOST_DISAGREEMENT = 0.25  # of the scores' variance. Set by simulation: see docs/validation.md.


@dataclass(frozen=True)
class Population:
    """What turns log-odds into those at the population's prevalence."""

    from_model: float = 0.0
    from_cohort: float = 0.0


@dataclass(frozen=True, eq=False)
class Forecast:
    """Everything is kept at the cohort's own case share, where its counts give the precision, and shifted last."""

    target: str
    outcome: Outcome
    weights: Floats
    scores: Floats
    called: Mask
    """Positive by the locked rule; for survival, in the highest risk group."""
    scored: Scored
    shift: float = 0.0

    @property
    def is_event(self) -> bool:
        return self.outcome.kind == "binary"

    @property
    def happened(self) -> Mask:
        return np.asarray(self.outcome.strata == 1)

    @property
    def expected(self) -> Floats:
        """The probability, value or rate."""
        return np.asarray(self.outcome.response.values(self.scores[None])[-1])

    @property
    def varies(self) -> bool:
        """Within any fit."""
        _, firsts, fits = np.unique(self.scored.fits, return_index=True, return_inverse=True)
        return bool(np.any(self.scores != self.scores[firsts][fits]))

    @property
    def speaks_for_locked(self) -> bool:
        """Whether the fits agree so well on each sample that the locked model, one more fit, must be much like them."""
        if not self.scored.resampled:
            return True
        spread = self.scored.between_fits(self.scores)
        return spread is not None and self.varies and bool(spread[0] < MOST_DISAGREEMENT * self.scores.var())

    def in_population(self, shares: Floats, of_event: bool = True) -> Floats:
        return shifted(shares, self.shift if of_event else -self.shift) if self.shift else shares

    def share(self, hits: Mask, among: Mask) -> Estimate:
        if not (weights := self.weights * among).any():
            return UNDEFINED
        share = min(float(weights @ hits / weights.sum()), 1.0)
        return Estimate(share, *intervals.wilson(share, self.scored.patients(weights) / self.scored.loss_inflation))

    def observed(self, among: Mask) -> Estimate:
        """The share with the event, or the mean value or rate."""
        if self.is_event:
            return Estimate(*self.in_population(np.array(self.share(self.happened, among))))
        mean = replace(self, weights=self.weights * among).regress(np.empty((0, len(among))))
        if np.isnan(mean.estimate):
            return Estimate(self._average(cast(Continuous, self.outcome).levels, among), np.nan, np.nan)
        return Estimate(*self.outcome.response.values(np.array(mean)))

    def predicted(self, among: Mask) -> float:
        return float(self.in_population(np.array(self._average(self.expected, among))))

    def _average(self, values: Floats, among: Mask) -> float:
        weights = self.weights * among * getattr(self.outcome, "exposure", 1)
        return float(values @ weights / weights.sum())

    def regress(self, terms: Floats, offsets: Floats | float = 0.0) -> Estimate:
        """The last term's coefficient, or the intercept if there is no term.

        Its variance is the larger of the model's, counting each patient once, and the sandwich estimate. The first
        is the safer with few patients, and the second with uneven weights or overdispersion.
        """
        patients = self.scored.patients(self.weights > 0) if self.weights.any() else 0
        if patients < len(terms) + 3:
            return UNDEFINED
        weights = self.weights * patients / self.weights.sum()
        fit = fit_glm(terms, self.outcome, weights, offsets)
        if fit.separated or not fit.estimated[0, -1] or (self.is_event and np.ptp(self.happened[weights > 0] + 0) == 0):
            return UNDEFINED
        estimate, variance = fit.parameters[0, -1], fit.standard_errors[0, -1] ** 2
        spare = patients - fit.degrees_of_freedom
        if not isinstance(self.outcome, Survival):
            design = np.vstack([np.ones(len(weights)), terms - (terms @ weights / patients)[:, None]])[fit.estimated[0]]
            [residuals], [curvatures] = self.outcome.derivatives(fit.scores, weights)
            influence = np.linalg.solve(design * curvatures @ design.T, design * residuals)[-1]
            variance = max(variance, np.square(np.bincount(self.scored.units, influence)).sum() * patients / spare)
        quantile = intervals.Z
        if isinstance(self.outcome, Continuous):
            from scipy.special import stdtrit

            quantile = stdtrit(spare, 0.975)
        margin = quantile * np.sqrt(variance * self.scored.loss_inflation)
        return Estimate(float(estimate), float(estimate - margin), float(estimate + margin))


def forecasts_of(scored: Scored, population: Population) -> list[Forecast]:
    values, outcome, forecasts = scored.prediction.values, scored.outcome, []
    for target in targets_of(outcome, scored.units):
        scores, called = values[target.row], np.zeros(values.shape[1], bool)
        if target.outcome.kind == "binary":
            risks = scores.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
            scores = np.log(risks / (1 - risks)) + population.from_model - population.from_cohort
            if isinstance(outcome, Survival):
                called = values[1] == outcome.risk_groups - 1
            else:
                called = cast(ClassResponse, scored.prediction.response).predicted(values) == target.row
        elif outcome.kind == "count":
            scores = np.log(np.maximum(scores, 1e-300))
        forecasts.append(
            Forecast(target.name, target.outcome, target.weights, scores, called, scored, population.from_cohort)
        )
    return forecasts
