"""Unpenalized regression on every feature."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, cast

import numpy as np
from pydantic import model_validator

from oncosieve.data.arrays import Floats, Ints, Matrix
from oncosieve.data.outcome import Outcome
from oncosieve.data.quantities import LARGEST_LOG_RATE
from oncosieve.data.survival import Survival
from oncosieve.errors import InputError, listed
from oncosieve.fitting import links
from oncosieve.fitting.design import Design
from oncosieve.fitting.likelihood import Likelihood
from oncosieve.models.learner import Batch, Fitted, Learner, Sweep
from oncosieve.models.linear import Linear
from oncosieve.models.regression.sweep import as_linear

FAMILIES = {
    "continuous": ("identity", "gamma"),
    "binary": ("logit", "probit", "cloglog"),
    "multiclass": ("logit",),
    "count": ("poisson",),
    "survival": ("cox", "aft"),
}
ERRORS = {
    **dict.fromkeys(("probit", "lognormal"), links.NORMAL),
    **dict.fromkeys(("cloglog", "weibull"), links.EXTREME_VALUE),
    "loglogistic": links.LOGISTIC,
}
MOST_FEATURES = 1000
FEATURES_PER_SAMPLE = 0.6  # the smallest training sets, inner folds and bootstrap draws, hold a little more


def check_room(method: str, outcome: Outcome, features: int, limit: int) -> None:
    """Refuse more features than every training set could estimate."""
    count, unit = len(outcome.strata), "samples"
    if isinstance(outcome, Survival):
        count, unit = int(np.sum(outcome.status == 1)), "events"
    if features > (most := min(max(int(FEATURES_PER_SAMPLE * count), 1), limit)):
        raise InputError(
            f"{method} fits every feature without a penalty. With {count:,} {unit} it can take {most:,}, covariates "
            f"included, but there are {features:,}. Add `top: {max(min(count // 10, most), 1)}` to this model, which "
            "keeps the strongest features of each training set, or use `lasso` or `ridge`."
        )


class Glm(Learner):
    """A generalized linear, Cox or accelerated failure time model, by maximum likelihood."""

    method: str = "glm"
    family: Literal["identity", "gamma", "logit", "probit", "cloglog", "poisson", "cox", "aft"] | None = None
    """By default the outcome's own: `identity`, `logit`, `poisson` or `cox`."""
    distribution: Literal["weibull", "lognormal", "loglogistic"] = "weibull"
    """Of the times, for `aft`."""
    mixes_resamples = True

    @model_validator(mode="after")
    def _distribution_applies(self) -> Self:
        if self.distribution != "weibull" and self.family != "aft":
            raise ValueError("`distribution` applies only with `family: aft`. Add that, or remove it.")
        return self

    def check(self, outcome: Outcome, features: int) -> None:
        if self.family and self.family not in FAMILIES[outcome.kind]:
            raise InputError(
                f"`glm` with `family: {self.family}` does not suit a {outcome.kind} outcome. "
                f"Choose from {listed(FAMILIES[outcome.kind])}."
            )
        if self.family == "gamma" and (least := outcome.loss_data.min()) <= 0:
            raise InputError(
                f"`glm` with `family: gamma` needs an outcome above 0, but one value is {least:g}. Use `identity`."
            )
        check_room("`glm`", outcome, features, MOST_FEATURES)

    def sweep(self, batch: Batch) -> Sweep:
        return _GlmSweep(batch, self)


@dataclass(frozen=True, eq=False)
class Thresholded(Linear):
    kind = "thresholded_linear"
    weight_name = "probit or complementary log-log coefficient"
    errors: Ints

    def scores(self, values: Matrix) -> Floats:
        return links.log_odds(self.errors.item(), super().scores(values))


@dataclass(frozen=True, eq=False)
class LogLinear(Linear):
    kind = "log_linear"
    weight_name = "coefficient for the log of the mean"

    def scores(self, values: Matrix) -> Floats:
        return np.exp(np.minimum(super().scores(values), LARGEST_LOG_RATE))


@dataclass(frozen=True, eq=False)
class Accelerated(Linear):
    """For each cause, the standardised error at a time is its log / scale + score + shift."""

    kind = "accelerated_failure_time"
    weight_name = "coefficient of risk (minus the log time ratio, over the scale)"
    errors: Ints
    scales: Floats
    shifts: Floats

    def feature_columns(self) -> dict[str, Floats]:
        return {"log_time_ratio": -self.coefficients[0] * self.scales[0]}

    def curves(self, values: Matrix, horizons: tuple[float, ...]) -> Floats:
        offsets = self.scores(values) + self.shifts[:, None]
        curves = np.empty((2, len(horizons), values.shape[1]))
        # Competing causes share each fall in the event-free probability, over short steps of time.
        grid = np.linspace(0, 1, 1 + (400 if len(offsets) > 1 else 1))[1:] ** 4
        for place, horizon in enumerate(horizons):
            z = offsets[:, :, None] + np.log(horizon * grid) / self.scales[:, None, None]
            jumps = np.diff(links.hazards(self.errors.item(), z)[0], prepend=0)
            total = jumps.sum(axis=0)
            free = np.exp(-total.cumsum(axis=1))
            falls = -np.diff(free, prepend=1)
            curves[:, place] = free[:, -1], (falls * jumps[0] / np.maximum(total, 1e-300)).sum(axis=1)
        return curves


class _GlmSweep(Sweep):
    def __init__(self, batch: Batch, settings: Glm) -> None:
        self._batch, self._settings = batch, settings
        self._degrees, self._separated = np.zeros(len(batch.weights)), np.zeros(len(batch.weights), bool)
        self._fitted = [self._fit(fit) for fit in range(len(batch.weights))]

    def _linear(self, fit: int, likelihood: Likelihood) -> tuple[Ints, Linear]:
        design = Design(self._batch.block.values, self._batch.unpenalized, likelihood)
        solution = design.solution(design.fit(design.terms(design.candidates)), design.candidates)
        self._degrees[fit] += solution.degrees_of_freedom
        self._separated[fit] |= solution.separated
        return as_linear(design, solution)

    def _fit(self, fit: int) -> Fitted:
        family, outcome, weights = self._settings.family, self._batch.outcome, self._batch.weights[fit]
        if family == "aft":
            return self._accelerated(fit, cast(Survival, outcome), weights)
        if family == "gamma":
            rows, linear = self._linear(fit, links.Gamma(outcome, weights))
            return rows, LogLinear(**vars(linear))
        if family in ("probit", "cloglog"):
            rows, linear = self._linear(fit, links.Threshold(outcome, weights, ERRORS[family]))
            return rows, Thresholded(**vars(linear), errors=np.array([ERRORS[family]]))
        return self._linear(fit, Likelihood(outcome, weights))

    def _accelerated(self, fit: int, outcome: Survival, weights: Floats) -> Fitted:
        errors, models = ERRORS[self._settings.distribution], []
        for cause in range(1, 1 + outcome.causes):
            alone = replace(outcome, status=(outcome.status == cause).astype(np.int64), causes=1)
            rows, linear = self._linear(fit, links.FailureTime(alone, weights, errors))
            models.append(linear)
        locations, log_scales = np.transpose([model.intercepts for model in models])
        scales = np.exp(np.clip(log_scales, *links.LOG_SCALES))
        coefficients = -np.array([model.coefficients[0] for model in models]) / scales[:, None]
        means = coefficients @ (self._batch.block.values[rows] @ weights) / weights.sum()
        return rows, Accelerated(
            coefficients, -means, linear.sds, np.array([errors]), scales, means - locations / scales
        )

    def advance(self, level: int, fits: Ints) -> Floats:
        return np.array([predictor.scores(self._batch.block.values[rows]) for rows, predictor in self._fitted])

    def freeze(self, fit: int) -> Callable[[], Fitted]:
        return lambda: self._fitted[fit]

    def degrees_of_freedom(self, fit: int) -> float | None:
        return float(self._degrees[fit])

    def details(self, level: int) -> dict[str, Any]:
        return {"separated": bool(self._separated[0])}
