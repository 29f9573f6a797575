"""Whether predictions can be taken at their word, and what acting on them would bring. Each function gives rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oncosieve.fitting.glm import fit_finite, fit_glm
from oncosieve.fitting.likelihood import Likelihood
from oncosieve.risk.forecasts import Forecast
from oncosieve.stats.metrics.scored import UNDEFINED, Estimate
from oncosieve.stats.resampling import assign_folds

Rows = Iterator[dict[str, Any]]
MOST_GROUPS, PATIENTS_IN_A_GROUP, RECALIBRATION_FOLDS = 10, 20, 10
# These hang on how far one fit's scores spread, and on which side of its threshold they lie. Where fits disagree, the
# locked model's can be anything, however well their average is known.
OF_ONE_FIT = ("slope", "sensitivity", "specificity")


def measures(forecast: Forecast) -> dict[str, Estimate]:
    """The intercept is that of calibration in the large, with the slope held at 1."""
    found = _measures(forecast)
    if forecast.speaks_for_locked:
        return found
    return found | {name: Estimate(found[name].estimate, np.nan, np.nan) for name in OF_ONE_FIT if name in found}


def _measures(forecast: Forecast) -> dict[str, Estimate]:
    scores = forecast.scores
    everyone = np.ones(len(scores), bool)
    observed = forecast.observed(everyone)
    found = {
        # With a prevalence given, the share with the event is an assumption and not an estimate.
        "observed": Estimate(observed.estimate, np.nan, np.nan) if forecast.shift else observed,
        "predicted": Estimate(forecast.predicted(everyone), np.nan, np.nan),
        "intercept": forecast.regress(np.empty((0, len(scores))), scores),
        "slope": forecast.regress(scores[None]) if forecast.varies else UNDEFINED,
    }
    if not forecast.is_event:
        return found
    happened, called = forecast.happened, forecast.called
    found |= {"sensitivity": forecast.share(called, happened), "specificity": forecast.share(~called, ~happened)}
    if happened.all() or not happened.any():  # the predictive values would be 0 and 1 whatever the model
        return found | {"ppv": UNDEFINED, "npv": UNDEFINED}
    return found | {
        "ppv": forecast.observed(called),
        "npv": Estimate(*forecast.in_population(np.array(forecast.share(~happened, ~called)), of_event=False)),
    }


def calibration_curve(forecast: Forecast) -> Rows:
    """In groups of equal size, from the lowest predictions to the highest."""
    known = forecast.weights > 0
    count = (
        int(np.clip(forecast.scored.patients(known) // PATIENTS_IN_A_GROUP, 3, MOST_GROUPS)) if forecast.varies else 1
    )
    groups = np.quantile(forecast.scores[known], np.arange(1, count) / count).searchsorted(forecast.scores)
    for number, group in enumerate(np.unique(groups[known]), start=1):
        among = groups == group
        observed = dict(zip(("observed", "lower", "upper"), forecast.observed(among), strict=True))
        yield {"group": number, "predicted": forecast.predicted(among), **observed}


def decision_curve(forecast: Forecast) -> Rows:
    """Vickers and Elkin's net benefit: true positives per patient, less false ones at the threshold's odds."""
    if not forecast.is_event:
        return
    cases = forecast.weights * forecast.happened * np.exp(forecast.shift)
    controls = forecast.weights * ~forecast.happened
    if not (cases.any() and controls.any()):
        return
    cases, controls = np.array([cases, controls]) / (cases.sum() + controls.sum())
    # A rare event calls for low thresholds.
    thresholds = np.arange(1, 100) / 100 * min(10 ** np.ceil(np.log10(5 * cases.sum())), 1)
    treated, odds = forecast.in_population(forecast.expected) >= thresholds[:, None], thresholds / (1 - thresholds)
    yield {
        "threshold": thresholds,
        "net_benefit": treated @ cases - odds * (treated @ controls),
        "treat_all": cases.sum() - odds * controls.sum(),
    }


def recalibration(forecast: Forecast) -> Rows:
    """Two updates of the score, each judged on patients that it was not fitted to."""
    outcome, weights, scores, units = forecast.outcome, forecast.weights, forecast.scores, forecast.scored.units
    scarcest = min(forecast.happened.sum(), (~forecast.happened).sum()) if forecast.is_event else len(scores)
    if min(scarcest, units.max() + 1) < 5:
        return
    folds = assign_folds(outcome.strata, units, RECALIBRATION_FOLDS, np.random.default_rng(0))

    def update(name: str, training: Any) -> tuple[float, float]:
        if name == "intercept":
            return fit_glm(np.empty((0, len(scores))), outcome, weights * training, scores).intercepts[0], 1.0
        intercept, slope = fit_finite(Likelihood(outcome, weights * training), scores[None]).parameters[0]
        return intercept, slope

    yield {"update": "none", "intercept": 0.0, "slope": 1.0, "deviance": outcome.deviance(scores[None], weights)}
    for name in ("intercept", "intercept_and_slope") if folds.any() else ():
        intercepts, slopes = np.array([update(name, folds != fold) for fold in range(folds.max() + 1)])[folds].T
        intercept, slope = update(name, True)
        yield {
            "update": name,
            "intercept": intercept + forecast.shift * (1 - slope),  # for the log-odds in the population
            "slope": slope,
            "deviance": outcome.deviance((intercepts + slopes * scores)[None], weights),
        }
