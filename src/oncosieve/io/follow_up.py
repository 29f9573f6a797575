"""From the sheet's times and statuses to a survival outcome."""

import math
from dataclasses import replace

import numpy as np

from oncosieve.data.arrays import Ints, Mask, Names
from oncosieve.data.labels import folded, is_missing, spellings
from oncosieve.data.survival import LEAST_EVENTS, Survival
from oncosieve.errors import InputError, listed, suggest
from oncosieve.io.outcome_settings import OutcomeSettings
from oncosieve.io.sheet import Sheet

_PLAIN_EVENTS, _PLAIN_CENSORED = {"1", "1.0", "1,0", "true"}, {"0", "0.0", "0,0", "false"}


def refuse_rows(sheet: Sheet, bad: Mask, column: str | None, problem: str) -> None:
    if bad.any():
        raise InputError(
            f"{sheet.path}, column {column!r}: the sample {listed(sheet.ids[bad])} {problem}. "
            "Correct it, or leave the cell empty if it is unknown."
        )


def read_follow_up(sheet: Sheet, statuses: Names, settings: OutcomeSettings, discovery: bool) -> tuple[Mask, Survival]:
    """Which rows are complete, and their follow-up."""
    time, entry = sheet.numbers(settings.time or "", "outcome.time"), np.full(len(statuses), -np.inf)
    refuse_rows(sheet, time < 0, settings.time, "has a negative time")
    if settings.entry:
        entry = sheet.numbers(settings.entry, "outcome.entry")
        refuse_rows(sheet, entry < 0, settings.entry, "has a negative time")
        entry = np.where(entry == 0, -np.inf, entry)  # so that an event at time 0 is kept
        refuse_rows(sheet, entry >= time, settings.entry, "enters at or after the end of its follow-up")
    known = ~(np.isnan(time) | np.isnan(entry) | np.array([is_missing(cell) for cell in statuses]))
    status = _status(statuses[known], settings, f"{sheet.path}, column {settings.event!r}", discovery)
    causes = 2 if settings.competing_value else 1
    return known, Survival(time[known], status, entry[known], causes, risk_groups=settings.risk_groups or 2)


def _status(cells: Names, settings: OutcomeSettings, place: str, discovery: bool) -> Ints:
    present = sorted(set(cells), key=folded)
    if not settings.event_value:
        if settings.competing_value or not {folded(cell) for cell in present} <= _PLAIN_EVENTS | _PLAIN_CENSORED:
            raise InputError(
                f"{place} has the values {listed(present)}. Say which is the event in `outcome.event_value`."
            )
        return np.array([folded(cell) in _PLAIN_EVENTS for cell in cells], np.int64)
    codes: dict[str, int] = {}
    for code, key in enumerate(("censored_value", "event_value", "competing_value")):
        for value in getattr(settings, key):
            if discovery and code and not spellings(value, present):
                raise InputError(
                    f"{place} never has {value!r}, the value in `outcome.{key}`. {suggest(value, present)}"
                )
            for cell in spellings(value, present):
                if codes.setdefault(cell, code) != code:
                    raise InputError(f"`outcome` gives the status {cell!r} two meanings. Keep it under one key.")
    undeclared = [cell for cell in present if cell not in codes]
    if len(undeclared) > (0 if settings.censored_value else 1):
        raise InputError(
            f"{place} has the statuses {listed(undeclared)} beside the declared ones. List each under "
            "`outcome.event_value`, `competing_value` or `censored_value`, or translate it with this cohort's `labels`."
        )
    # Beside a discovery cohort coded 0 and 1, this would turn every event into a censoring and back.
    if not discovery and spellings("2", undeclared) and spellings("1", settings.event_value):
        raise InputError(
            f"{place} has the status 2, which often marks the event, but `outcome.event_value` is 1. Give this cohort "
            "`labels: {1: 0, 2: 1}` if 2 is its event, or `labels: {2: 0}` if 2 means censored."
        )
    return np.array([codes.get(cell, 0) for cell in cells], np.int64)


def with_horizons(outcome: Survival, wanted: tuple[float, ...], origin: str) -> Survival:
    for horizon in wanted:
        if not outcome.supports(horizon):
            raise InputError(
                f"The follow-up in {origin} does not support {horizon:g} in `outcome.horizons`: it needs "
                f"{LEAST_EVENTS} events before it, and a tenth of the patients followed beyond it. Choose another "
                "time, in the sheet's unit, or remove `horizons`."
            )
    return replace(outcome, horizons=tuple(sorted(set(wanted))) or _round_horizons(outcome))


def _round_horizons(outcome: Survival) -> tuple[float, ...]:
    """The round times nearest to when 30%, 60% and 90% of the events had happened."""
    times = outcome.time[(outcome.status == 1) & (outcome.time > 0)]
    if len(times) == 0:
        return ()
    powers = range(math.floor(math.log10(times.min())), math.ceil(math.log10(times.max())) + 1)
    round_times = (float(f"{digit}e{power}") for power in powers for digit in (1, 1.5, 2, 3, 4, 5, 6, 8))
    supported = [time for time in round_times if outcome.supports(time)]
    targets = np.quantile(times, [0.3, 0.6, 0.9] if supported else [])
    return tuple(sorted({min(supported, key=lambda time: abs(math.log(time / target))) for target in targets}))
