"""One job's share of a plan."""

import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from oncosieve.data.cohort import Cohort
from oncosieve.models.model import Model
from oncosieve.models.recipe import Recipe
from oncosieve.risk.covariance import Simulator
from oncosieve.risk.held_out import HeldOut, Paths, refit
from oncosieve.risk.plans import DRAWS
from oncosieve.risk.selection import Usage
from oncosieve.risk.settings import Plan

SECONDS_BETWEEN_REPORTS = 5


def run_batch(
    cohort: Cohort, settings: Mapping[str, Any], held_out: str, usage: str | None = None, truth: Paths = ()
) -> None:
    """Fit `settings["draws"]`, with progress on stderr. A plan with simulated outcomes needs `truth`."""
    recipe, plan = Recipe.model_validate(settings["recipe"]), Plan.model_validate(settings["plan"])
    draw = partial(Simulator(HeldOut.load(truth)).resamples if truth else DRAWS[plan.name], cohort, plan)
    first, last = map(int, settings["draws"].split("-"))
    draws = {number: draw(number) for number in range(first, last + 1)}
    waiting = [number for number, resamples in draws.items() for _ in resamples][::-1]
    if not waiting:
        Path(held_out).touch()
        return
    used, reported = Usage(), -float("inf")

    def on_fit(model: Model) -> None:
        nonlocal reported
        if usage:
            used.add(model)
        number = waiting.pop()
        if not waiting or (waiting[-1] != number and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS):
            print(f"{plan.name}: {number - first + 1} of {len(draws)} done.", file=sys.stderr)
            reported = time.monotonic()

    refit(recipe, cohort, draws, on_fit).save(held_out)
    if usage:
        used.save(usage)
