import numpy as np
import pytest

from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.errors import InputError
from oncosieve.normalize.cohort import normalize_cohort
from oncosieve.normalize.registry import DEFAULT_CHAINS, parse_step
from oncosieve.risk.held_out import cross_validate
from tests.normalize.blocks import chain_of, fit
from tests.studies import block_of, classes_of, cohort_of, recipe_of

RANDOM = np.random.default_rng(0)
TABLES = {
    "log": RANDOM.normal(8, 1, (500, 30)),
    "intensity": RANDOM.lognormal(6, 1, (500, 30)),
    "counts": RANDOM.poisson(50, (500, 30)),
    "genotype": RANDOM.binomial(2, 0.4, (500, 30)),
}


@pytest.mark.parametrize(
    ("assay", "nothing"), [*((assay, np.nan) for assay in TABLES), ("counts", 0), ("intensity", 0)]
)
def test_an_empty_sample_is_refused_when_new_but_passes_through_cross_validation(assay, nothing):
    cohort = cohort_of(np.where(np.arange(30) == 7, nothing, TABLES[assay]), classes_of(np.arange(30) % 2))
    held_out = cross_validate(recipe_of({"method": "ridge"}, DEFAULT_CHAINS[assay]), cohort, 5, 1, [1])
    assert np.isfinite(held_out.values).all()
    chain, _ = fit(DEFAULT_CHAINS[assay], cohort.blocks[ONLY_LAYER])
    with pytest.raises(InputError, match=": 's0007' cannot be scored"):
        chain(cohort.blocks[ONLY_LAYER])


@pytest.mark.parametrize(("method", "refused"), [("median", [1]), ("low", []), ("knn", [])])
def test_a_sample_that_lacks_the_whole_signature_is_refused_unless_its_gaps_tell_something(method, refused):
    values = TABLES["log"].copy()
    chain, output = fit(["quantile", {"impute": {"method": method}}], block_of(values))
    values[:4, 0] = values[:5, 1] = np.nan
    assert np.flatnonzero(chain.narrowed(output.features[:5]).unscorable(block_of(values))).tolist() == refused


def test_a_chain_is_fixed_when_no_training_set_can_sway_it_and_still_fills_new_gaps():
    block = block_of([[1, 2, 4, 1024], [1, 1, 1, 1]])
    assert not chain_of(["log", "standardize"], block).is_fixed
    assert chain_of(["impute", "log", "missing_filter", "impute"], block).is_fixed
    chain, _ = fit(["impute", "log"], block, [1, 1, 1, 0])
    assert chain(block_of([[np.nan], [1]])).values[:, 0] == pytest.approx([1, 0])


def test_a_cohort_records_its_flow_and_remarks():
    values = TABLES["log"].copy()
    values[:3, :20] = values[:, 29] = np.nan
    steps = [parse_step("missing_filter"), parse_step("impute")]
    notes = normalize_cohort(cohort_of(values, classes_of(np.arange(30) % 2)), {ONLY_LAYER: steps}).notes
    assert notes["flow"][ONLY_LAYER] == [
        {"step": "missing_filter", "features": 497, "missing": 497},
        {"step": "impute", "features": 497, "missing": 0},
    ]
    assert notes["normalization"] == ["Over 90% of the features in use are missing for 's0029'."]


def test_figures_can_still_transform_a_sample_that_cannot_be_scored():
    chain, _ = fit(["impute"], block_of([[1, 2, 4]]))
    assert chain.transform(block_of([[np.nan]])).values.tolist() == [[2]]
