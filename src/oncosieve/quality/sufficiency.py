"""Whether a discovery cohort has enough independent samples to resample."""

import numpy as np

from oncosieve.data.arrays import Ints
from oncosieve.data.classes import Classes
from oncosieve.data.cohort import Cohort
from oncosieve.errors import InputError, listed

# One to test, one to tune on and one to fit.
LEAST_PER_STRATUM = 3
LEAST_UNITS = 6


def check_size(cohort: Cohort, place: str, fix: str = "") -> None:
    """`place` opens the message, and `fix` replaces its usual advice."""

    def require(units: Ints, least: int, holder: str, noun: str, advice: str) -> None:
        if (count := len(np.unique(units))) < least:
            raise InputError(
                f"{place}: {holder} has {count} independent {noun}{'s' * (count != 1)} in the discovery cohort, and "
                f"nested resampling needs at least {least}. {fix or advice}"
            )

    outcome = cohort.outcome
    if isinstance(outcome, Classes):
        if len(present := np.unique(outcome.codes)) < 2:
            raise InputError(
                f"{place} has only the class {listed([outcome.labels[present[0]]])} in the discovery cohort. "
                "Check `where` and `outcome.column`."
            )
        advice = "Leave the class out with `where`, or merge it into another with `labels`."
        for code, label in enumerate(outcome.labels):
            require(cohort.units[outcome.codes == code], LEAST_PER_STRATUM, f"the class {label!r}", "sample", advice)
    if outcome.kind == "survival":
        advice = "Check `outcome.event_value` and `where`."
        require(cohort.units[outcome.strata == 1], LEAST_PER_STRATUM, "the outcome", "event", advice)
    require(cohort.units, LEAST_UNITS, "the outcome", "sample", "Check `where`, `columns.group` and `columns.pair`.")
