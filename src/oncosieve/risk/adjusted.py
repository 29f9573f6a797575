"""Adjusted effects: of a score after the clinical covariates, and of a signature's features after one another."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Names
from oncosieve.data.survival import Survival
from oncosieve.risk.forecasts import Forecast, Population, forecasts_of
from oncosieve.stats.metrics import Scored
from oncosieve.stats.paired import some_rows

MOST_COEFFICIENTS, PATIENTS_PER_COEFFICIENT = 50, 5


def _targets(scored: Scored) -> list[Forecast]:
    """What is regressed: the outcome, each of several classes against the rest, or the hazard of the event."""
    if isinstance(outcome := scored.outcome, Survival):
        event = replace(outcome, status=(outcome.status == 1).astype(np.int64), causes=1)
        everyone = np.ones(len(scored.units))
        return [Forecast("event", event, everyone, scored.prediction.score, everyone > 0, scored)]
    return forecasts_of(scored, Population())


def can_refit(scored: Scored, features: int) -> bool:
    return 0 < features <= min(MOST_COEFFICIENTS, scored.patients() / PATIENTS_PER_COEFFICIENT)


def refitted_coefficients(scored: Scored, features: Names, values: Floats) -> Iterator[dict[str, Any]]:
    """One unpenalized regression on a signature's features, in a cohort that had no part in choosing them."""
    for forecast in _targets(scored):
        for row, feature in enumerate(features):
            effect = forecast.regress(np.roll(values, -row - 1, axis=0))  # which reports on the last term
            yield {"target": forecast.target, "feature": feature, **effect._asdict()}


def adjusted_effects(scored: Scored, samples: Ints, covariates: Floats) -> Iterator[dict[str, Any]]:
    """Per SD of the score, on the scale of the link. `samples` gives each prediction's column of `covariates`.

    On cross-validated scores this is Tibshirani and Efron's pre-validation. Scores are centred within each fit, whose
    level reflects the outcomes of the other folds, and averaged over the repeats.
    """
    present, firsts, places = np.unique(samples, return_index=True, return_inverse=True)
    fits = np.unique(scored.fits, return_inverse=True)[1]
    for forecast in _targets(scored):
        centred = forecast.scores - (np.bincount(fits, forecast.scores) / np.bincount(fits))[fits]
        score = np.bincount(places, centred) / np.bincount(places)
        score = score / score.std(ddof=1) if forecast.varies and score.any() else np.zeros(len(score))
        once = replace(
            forecast,
            outcome=forecast.outcome.take(firsts),
            weights=np.ones(len(firsts)),
            scored=some_rows(scored, firsts),
        )
        for name, others in {"nothing": covariates[:0], "covariates": covariates}.items():
            effect = once.regress(np.vstack([others[:, present], score]))
            yield {"target": forecast.target, "adjusted_for": name, **effect._asdict()}
