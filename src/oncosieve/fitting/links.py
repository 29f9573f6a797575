"""Likelihoods beyond an outcome's own: probit, complementary log-log, Gamma and accelerated failure time."""

from abc import ABC, abstractmethod

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.outcome import Outcome
from oncosieve.data.survival import Survival
from oncosieve.fitting.likelihood import Curvature, Likelihood

NORMAL, EXTREME_VALUE, LOGISTIC = range(3)
"""Distributions of errors. Locked models store these codes."""
FARTHEST = 35.0  # beyond this a normal tail underflows
LOG_SCALES = (-10.0, 10.0)  # an exact fit would shrink the scale for ever


def hazards(errors: int, z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """A standard distribution's cumulative hazard, and its log hazard with the first two derivatives of that."""
    from scipy.special import log_ndtr

    if errors == EXTREME_VALUE:
        return np.exp(np.minimum(z, 200)), z, np.ones_like(z), np.zeros_like(z)
    if errors == LOGISTIC:
        cumulative = np.logaddexp(0, z)
        return cumulative, z - cumulative, np.exp(-cumulative), -np.exp(z - 2 * cumulative)
    z = np.clip(z, -1e4, 1e4)
    cumulative = -log_ndtr(-z)
    hazard = np.exp(log_hazard := cumulative - (z * z + np.log(2 * np.pi)) / 2)
    return cumulative, log_hazard, hazard - z, hazard * (hazard - z) - 1


def log_odds(errors: int, scores: Floats) -> Floats:
    cumulative = hazards(errors, np.clip(scores, -FARTHEST, FARTHEST if errors == NORMAL else 6.5))[0]
    return np.asarray(cumulative + np.log(-np.expm1(-cumulative)))


class _Independent(Likelihood, ABC):
    def __init__(self, outcome: Outcome, weights: Floats) -> None:
        super().__init__(outcome, weights)
        self.has_intercept, self.is_quadratic = True, False

    @abstractmethod
    def _each(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Each sample's loss, its gradient in the scores and its Hessian."""

    def loss(self, scores: Floats) -> float:
        return float(self._each(scores * (self.weights > 0))[0] @ self.weights)

    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        _, gradients, hessians = self._each(scores * (self.weights > 0))
        return -gradients * self.weights, Curvature(hessians * self.weights)


class Threshold(_Independent):
    """A sample is positive if its score exceeds a random error: normal for probit, extreme-value for cloglog."""

    def __init__(self, outcome: Outcome, weights: Floats, errors: int) -> None:
        super().__init__(outcome, weights)
        self._errors = errors

    def null_scores(self) -> Floats:
        return np.zeros(1)

    def _each(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        cumulative, log_hazard, slope, _ = hazards(self._errors, np.clip(scores, -FARTHEST, FARTHEST))
        positive, hazard, log_chance = self.outcome.loss_data > 0, np.exp(log_hazard), np.log(-np.expm1(-cumulative))
        ratio = np.exp(log_hazard - cumulative - log_chance)
        return (
            np.where(positive, -log_chance, cumulative)[0],
            np.where(positive, -ratio, hazard),
            np.where(positive, ratio * (ratio + hazard - slope), hazard * slope)[None],
        )


class Gamma(_Independent):
    """With the log link. The loss is half the unscaled deviance."""

    def null_scores(self) -> Floats:
        return np.log(super().null_scores())

    def _each(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        log_ratios = np.log(self.outcome.loss_data) - scores
        ratios = np.exp(np.minimum(log_ratios, 200))
        return (ratios - log_ratios - 1)[0], 1 - ratios, ratios[None]


class FailureTime(_Independent):
    """Log time = first score + exp(second score) x error, for an outcome with one cause."""

    def __init__(self, outcome: Survival, weights: Floats, errors: int) -> None:
        super().__init__(outcome, weights)
        self._errors, self._events = errors, outcome.status == 1
        # A time of 0 has no logarithm: it is taken as half the shortest other one.
        positive = outcome.time[(weights > 0) & (outcome.time > 0)]
        self._times = np.log(np.where(outcome.time > 0, outcome.time, positive.min() / 2 if len(positive) else 1))
        self._is_late = outcome.entry > 0
        self._entries = np.log(np.where(self._is_late, outcome.entry, 1))

    def null_scores(self) -> Floats:
        mean = np.average(self._times, weights=self.weights)
        return np.array([mean, np.log(np.average((self._times - mean) ** 2, weights=self.weights) + 1) / 2])

    def _each(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        log_scales = np.clip(scores[1], *LOG_SCALES)
        scales = np.exp(log_scales)
        parts = []
        for times, events in ((self._times, self._events), (self._entries, False)):
            z = (times - scores[0]) / scales
            cumulative, log_hazard, slope, bend = hazards(self._errors, z)
            hazard = np.exp(np.minimum(log_hazard, 200))
            first, second = hazard - events * slope, hazard * slope - events * bend
            mixed = first + z * second
            parts.append([
                cumulative - events * (log_hazard - log_scales), -first / scales, events - z * first,
                second / scales**2, mixed / scales, mixed / scales, z * mixed,
            ])  # fmt: skip
        net = np.array(parts[0]) - np.array(parts[1]) * self._is_late
        return net[0], net[1:3], net[3:].reshape(2, 2, -1)
