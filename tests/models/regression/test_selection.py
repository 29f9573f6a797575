from itertools import combinations

import numpy as np
import pytest

from oncosieve.data.kinds import ALL_OUTCOMES
from oncosieve.errors import InputError
from oncosieve.fitting.design import Design
from oncosieve.fitting.glm import fit_glm
from oncosieve.fitting.subsets import BestSubsets
from oncosieve.models.registry import parse_learner
from tests.models.regression.fits import at, fitted, problem, sweep_of
from tests.reference.regression.peers import OUTCOMES, PEERS, VALUES


@pytest.mark.parametrize("way", ["exhaustive", "forward", "backward"])
def test_every_size_agrees_with_leaps(way):
    settings = {"method": "best_subset"} if way == "exhaustive" else {"method": "stepwise", "direction": way}
    sweep = sweep_of(settings, VALUES, OUTCOMES["continuous"])
    assert [np.flatnonzero(at(sweep, size, 10)[0]).tolist() for size in range(1, 11)] == PEERS["leaps"][way]


@pytest.mark.parametrize("way", ["forward", "backward", "both"])
@pytest.mark.parametrize("kind", PEERS["step"])
def test_the_subset_that_step_stops_at_is_on_the_path(kind, way):
    expected = PEERS["step"][kind][way]
    settings = {"method": "stepwise", "direction": way, "size": len(expected)}
    assert np.flatnonzero(fitted(settings, VALUES, OUTCOMES[kind])[0]).tolist() == expected


def test_both_directions_drop_a_proxy_that_forward_keeps():
    random = np.random.default_rng(0)
    first, second, noise = random.standard_normal((3, 70))
    values, outcome = (
        np.array([first, second, first + second + 0.5 * noise]),
        type(OUTCOMES["continuous"])(first + second),
    )
    assert fitted({"method": "stepwise", "direction": "forward", "size": 2}, values, outcome)[0][0, 2] != 0
    assert fitted({"method": "stepwise", "size": 2}, values, outcome)[0][0] == pytest.approx([1, 1, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "samples", "features"), [*((kind, 70, 9) for kind in ALL_OUTCOMES), ("continuous", 12, 13)]
)
def test_best_subsets_agree_with_enumeration(kind, samples, features):
    first = problem(kind, samples, features, covariates=1)
    values = first.values.copy()
    values[2] = values[-1] + values[-2]
    search = BestSubsets(Design(values, np.arange(features) < 1, first.likelihood))

    def loss(subset):
        return fit_glm(values[[0, *subset]], first.likelihood.outcome, first.weights).loss

    for size in range(1, 5):
        assert loss(search.best(size)) == pytest.approx(min(map(loss, combinations(range(1, features), size))), 1e-4)


def test_sizes_that_cannot_be_finished_are_refused():
    def check(kind, features, **settings):
        parse_learner({"method": "best_subset"} | settings).check(OUTCOMES[kind], features)

    check("continuous", 30)
    check("continuous", 200, max_size=3)
    check("binary", 17, top=10)
    with pytest.raises(InputError, match=r"`top: 30`.*`max_size: 3`"):
        check("continuous", 200)
    with pytest.raises(InputError, match="`top: 10`"):
        check("survival", 6000, size=2)
    with pytest.raises(InputError, match="can take 42"):
        check("binary", 43, method="stepwise", direction="backward")
