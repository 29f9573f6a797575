"""Checks of the sample sheets and the tables' ids, made before any job starts."""

import numpy as np

from oncosieve.data.classes import Classes
from oncosieve.data.cohort import Cohort
from oncosieve.errors import InputError, listed
from oncosieve.io.ingest import read_samples
from oncosieve.study.config import Study

# One to test, one to tune on and one to fit.
LEAST_PATIENTS_PER_CLASS = 3


def check_inputs(study: Study) -> None:
    discovery = read_samples(study.ingest(study.cohorts.discovery), discovery=True)
    _check_classes(discovery, str(study.outcome.column))
    for source in study.cohorts.validation.values():
        cohort = read_samples(study.ingest(source), discovery=False)
        cohort.outcome.as_seen_by(discovery.outcome.response, cohort.origin)


def _check_classes(cohort: Cohort, column: str) -> None:
    outcome, place = cohort.outcome, f"{cohort.origin}, column {column!r}"
    if not isinstance(outcome, Classes):
        return
    if len(present := np.unique(outcome.codes)) < 2:
        raise InputError(
            f"{place} has only the class {listed([outcome.labels[present[0]]])} in the discovery cohort. "
            "Check `where` and `outcome.column`."
        )
    for code, label in enumerate(outcome.labels):
        patients = len(np.unique(cohort.units[outcome.codes == code]))
        if patients < LEAST_PATIENTS_PER_CLASS:
            raise InputError(
                f"{place}: the class {label!r} has {patients} independent sample{'s' * (patients != 1)} in the "
                f"discovery cohort, and nested resampling needs at least {LEAST_PATIENTS_PER_CLASS}. "
                "Leave the class out with `where`, or merge it into another with `labels`."
            )
