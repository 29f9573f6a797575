"""The tables of cross-validated risk."""

from collections.abc import Mapping

import numpy as np

from oncosieve.data.cohort import Cohort
from oncosieve.data.prediction import Prediction
from oncosieve.io.results import Table, stack
from oncosieve.risk.held_out import HeldOut, choose, nested_choice
from oncosieve.risk.settings import BASELINE, SELECTED
from oncosieve.stats.metrics import Scored, measure


def summarise_risk(cohort: Cohort, by_model: Mapping[str, HeldOut]) -> tuple[Table, Table]:
    """Each model's metrics and its predictions, with `selected` added."""
    candidates = {name: held for name, held in by_model.items() if name != BASELINE}
    choices = choose([held.inner_deviance for held in candidates.values()])
    shares = dict(zip(candidates, np.bincount(choices, minlength=len(candidates)) / len(choices), strict=True))
    everything = {**candidates, SELECTED: nested_choice(list(candidates.values())), BASELINE: by_model[BASELINE]}
    summary, predictions = [], []
    for name, held in everything.items():
        prediction, outcome = (
            Prediction(cohort.outcome.response, held.values, held.bounds),
            cohort.outcome.take(held.sample),
        )
        fits = held.repeat * (held.fold.max() + 1) + held.fold
        scored = Scored(prediction, outcome, cohort.units[held.sample], fits, resampled=True)
        of_model = {"chosen": shares.get(name, np.nan), "converged": held.converged.mean()}
        summary += [
            {"model": name, "estimator": "cv", "metric": metric, **value._asdict(), **of_model}
            for metric, value in measure(scored).items()
        ]
        place = {"model": name, "repeat": held.repeat, "fold": held.fold, "sample": cohort.samples[held.sample]}
        predictions.append(place | prediction.columns() | outcome.columns())
    return stack(summary), stack(predictions)
