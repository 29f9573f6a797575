"""A score's effect on the outcome once the clinical covariates are allowed for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.survival import Survival
from oncosieve.risk.forecasts import Forecast, Population, forecasts_of
from oncosieve.stats.metrics import Scored
from oncosieve.stats.paired import some_rows


def adjusted_effects(scored: Scored, samples: Ints, covariates: Floats) -> Iterator[dict[str, Any]]:
    """Per SD of the score, on the scale of the link. `samples` gives each prediction's column of `covariates`.

    On cross-validated scores this is Tibshirani and Efron's pre-validation. Scores are centred within each fit, whose
    level reflects the outcomes of the other folds, and averaged over the repeats.
    """
    if isinstance(outcome := scored.outcome, Survival):
        event = replace(outcome, status=(outcome.status == 1).astype(np.int64), causes=1)
        everyone = np.ones(len(samples))
        forecasts = [Forecast("event", event, everyone, scored.prediction.score, everyone > 0, scored)]
    else:
        forecasts = forecasts_of(scored, Population())
    present, firsts, places = np.unique(samples, return_index=True, return_inverse=True)
    fits = np.unique(scored.fits, return_inverse=True)[1]
    for forecast in forecasts:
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
