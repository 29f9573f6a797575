"""Locked models against cohorts that had no part in making them."""

from collections.abc import Mapping

import numpy as np

from oncosieve.data.cohort import Cohort
from oncosieve.io.results import Table, stack
from oncosieve.models.model import Model
from oncosieve.stats.metrics import Scored, measure


def validate(models: Mapping[str, Model], cohorts: Mapping[str, Cohort]) -> tuple[Table, Table]:
    """The metrics and the predictions of every model in every cohort."""
    summary, predictions = [], []
    for cohort_name, cohort in cohorts.items():
        for name, model in models.items():
            prediction, outcome = (
                model.predict(cohort.blocks),
                cohort.outcome.as_seen_by(model.response, cohort.origin),
            )
            scored = Scored(prediction, outcome, cohort.units, np.zeros_like(cohort.units), resampled=False)
            place = {"cohort": cohort_name, "model": name}
            summary += [
                {**place, "metric": metric, **value._asdict(), "n": len(cohort.samples)}
                for metric, value in measure(scored).items()
            ]
            predictions.append({**place, "sample": cohort.samples} | prediction.columns() | outcome.columns())
    return stack(summary), stack(predictions)
