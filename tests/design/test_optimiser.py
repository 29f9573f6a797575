from itertools import product

import numpy as np
import pytest
import yaml

from oncosieve.design.optimiser import Candidate, optimise
from oncosieve.design.power import power_table
from oncosieve.design.settings import DesignSettings
from oncosieve.errors import InputError
from tests.design.designs import design_of
from tests.studies import ROOT


def test_the_least_cost_beats_a_grid_of_designs():
    chosen, frontier = optimise(design_of(optimise={"power": 0.85}))
    grid = [
        Candidate.of(design_of(stages=[{"samples": share, "keep": keep}, {"samples": 1 - share}]))
        for share, keep in product(np.linspace(0.1, 0.5, 21), np.geomspace(0.005, 0.2, 15))
    ]
    assert 0.85 <= chosen.power < 0.852
    assert chosen.cost <= min(each.cost for each in grid if each.power >= 0.85)
    assert power_table(DesignSettings.model_validate(chosen.design.plain()))["power"][1] == chosen.power
    assert (np.diff([each[1:] for each in frontier], axis=0) > 0).all()
    assert not any(other.cost < 0.98 * each.cost and other.power > each.power for each in frontier for other in grid)


def pooled(pools, size, keep, rest, **changes):
    first = {"samples": pools * size / 1000, "keep": keep, "pool_size": size, "measurement_error": 0.02}
    stages = [first | {"cost": {"array": 1000, "specimen": 5}}, {"samples": rest}]
    return design_of(cases=1000, controls=1000, stages=stages, cost={"marker": 0.05, "specimen": 5}, **changes)


def test_the_most_power_for_a_budget_beats_a_grid_of_pool_sizes():
    chosen, _ = optimise(pooled(4, 125, 0.01, 0.5, optimise={"budget": 70_000}))
    grid = [
        Candidate.of(pooled(pools, size, keep, 1 - pools * size / 1000))
        for pools, size, keep in product((6, 10, 15, 20, 25), (20, 30, 40, 60, 90, 125), np.geomspace(1e-4, 1e-2, 9))
        if pools * size < 1000
    ]
    assert chosen.cost <= 70_000
    assert chosen.power >= max(each.power for each in grid if each.cost <= 70_000)


@pytest.mark.parametrize(
    ("goal", "message"),
    [({"power": 0.99}, r"reach at most 0\.9398, at a cost of"), ({"budget": 1000}, r"cheapest design .* costs 9,0")],
)
def test_an_impossible_goal_is_told_what_can_be_reached(goal, message):
    with pytest.raises(InputError, match=message):
        optimise(design_of(optimise=goal))


def test_one_stage_finds_the_sample_size():
    effect = {"type": "continuous", "difference": 0.5}
    chosen, _ = optimise(design_of(effect, alpha=0.05, controls=1000, stages=[{"samples": 1}], optimise={"power": 0.8}))
    assert chosen.design.measurings()[0].cases == 64  # Cohen's table


@pytest.mark.parametrize(("name", "sizes"), [("two_stage_snps", (1200, 1)), ("dna_pools", (1000, 125))])
def test_the_examples_are_the_books_cases(name, sizes):
    design = DesignSettings.model_validate(
        yaml.safe_load((ROOT / f"config/examples/{name}.yaml").read_text())["design"]
    )
    assert (design.measurings()[0].cases, design.measurings()[0].pool_size) == sizes
