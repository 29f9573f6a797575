"""What every step and every default chain promises."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oncosieve.data.arrays import as_names
from oncosieve.data.cohort import ONLY_LAYER, Cohort
from oncosieve.models.locked import load_model, save_model
from oncosieve.normalize.registry import DEFAULT_CHAINS, STEPS, parse_step
from oncosieve.stats.resampling import whole_cohort
from tests.normalize.blocks import chain_of, clinical, fit, snps, with_gaps
from tests.studies import block_of, classes_of, recipe_of

SAMPLES = 40
CLASSES = np.arange(SAMPLES) % 2
TRAINING = (np.arange(SAMPLES) < 30).astype(np.int64)

# The kind of table, and the steps. Each registered step that is not named here is tried with its default settings.
SPECIAL = {
    "clip": ("intensity", [{"clip": {"floor": 100, "ceiling": 900}}, "impute"]),
    "variance_filter": ("intensity", [{"variance_filter": {"share": 0.5}}, "impute"]),
    "missing_filter": ("intensity", [{"missing_filter": {"max_missing": 0.05}}, "impute"]),
    "robust scale_arrays": ("intensity", [{"scale_arrays": {"center": "median", "scale": "mad"}}, "impute"]),
    "impute": ("intensity", ["impute"]),
    "low impute": ("intensity", [{"impute": {"method": "low", "fraction": 0.5}}]),
    "knn impute": ("intensity", [{"impute": {"method": "knn", "neighbours": 3}}]),
    "proximity impute": ("intensity", [{"impute": {"method": "proximity"}}]),
    "pca": ("intensity", ["log", "impute", "pca"]),
    "cluster_means": ("intensity", ["log", "impute", {"cluster_means": {"clusters": 8}}]),
    "expand": ("intensity", ["log", "impute", {"variance_filter": {"top": 30}}, {"expand": {"curves": "splines"}}]),
    "count_filter": ("counts", [{"count_filter": {"min_count": 400}}, "impute"]),
    "log_cpm": ("counts", ["log_cpm", "impute"]),
    "median_of_ratios log_cpm": ("counts", [{"log_cpm": {"library": "median_of_ratios"}}, "impute"]),
    "align_alleles": ("genotype", [{"align_alleles": {"ambiguous": "drop"}}, "impute"]),
    "genotype_filter": ("genotype", [{"genotype_filter": {"maf": 0.3, "hwe": 0.1}}, "impute"]),
    "genotype_coding": ("genotype", [{"genotype_coding": {"model": "dominant"}}, "impute"]),
    "encode": ("clinical", ["encode"]),
}
CASES = {name: ("intensity", [name, "impute"]) for name in STEPS} | SPECIAL
CASES |= {f"default {assay}": (assay, steps) for assay, steps in DEFAULT_CHAINS.items()}


def table(kind, seed=0):
    random = np.random.default_rng(seed)
    if kind == "clinical":
        ages = [str(age) for age in (50 + 9 * CLASSES + random.integers(0, 12, SAMPLES))]
        block = clinical(age=ages, stage=[["I", "II", "III"][place % 3] for place in random.permutation(SAMPLES)])
    elif kind == "genotype":
        frequencies = random.uniform(0.1, 0.6, (60, 1)) + 0.35 * CLASSES * (np.arange(60) < 20)[:, None]
        block = snps(random.binomial(2, frequencies), "A/G C/T A/T " * 20)
    else:
        logs = random.normal(8, 1, (510, SAMPLES)) + random.normal(0, 0.3, SAMPLES)
        logs[:40] += 3 * CLASSES
        block = block_of(random.poisson(2**logs) if kind == "counts" else 2**logs)
    values = with_gaps(block.values, random, 0.1 if kind == "clinical" else 0.02)
    return replace(block, values=values, batches=as_names("abc"[place % 3] for place in range(SAMPLES))).shared()


@pytest.fixture(params=CASES)
def case(request):
    kind, steps = CASES[request.param]
    return kind, steps, table(kind)


def learned(chain):
    return [{"features": step.features, **step.per_feature, **step.overall} for step in chain.steps]


def test_held_out_samples_cannot_change_the_fit(case):
    kind, steps, block = case
    held_out = TRAINING == 0
    others = block.values[:, ::-1] if kind == "clinical" else table(kind, 1).values * (1 if kind == "genotype" else 50)
    changed = replace(
        block, values=np.where(held_out, others, block.values), batches=np.where(held_out, "new", block.batches)
    )
    (before, first), (after, second) = fit(steps, block, TRAINING), fit(steps, changed, TRAINING)
    for one, other in zip(learned(before), learned(after), strict=True):
        np.testing.assert_equal(one, other)
    assert_array_equal(first.values[:, ~held_out], second.values[:, ~held_out])


def test_counts_equal_repeated_samples(case):
    _, steps, block = case
    counts = np.random.default_rng(0).poisson(1, SAMPLES)
    _, weighted = fit(steps, block, counts)
    repeated = fit(steps, block.take_samples(np.repeat(np.arange(SAMPLES), counts)))[0](block)
    assert_array_equal(weighted.features, repeated.features)
    assert_allclose(weighted.values, repeated.values, rtol=1e-5, atol=1e-5)


def test_one_sample_alone_is_as_it_is_in_a_cohort_and_in_a_fold(case):
    _, steps, block = case
    chain, together = fit(steps, block, TRAINING)
    for sample in range(SAMPLES):
        assert_array_equal(chain(block.take_samples(np.array([sample]))).values[:, 0], together.values[:, sample])
    assert_array_equal(chain_of(steps, block).fit(TRAINING, for_new_samples=False)[1].values, together.values)


def test_the_order_of_features_does_not_matter(case):
    _, steps, block = case
    chain, expected = fit(steps, block, TRAINING)
    backwards = block.take(np.arange(len(block.features))[::-1])
    assert_array_equal(chain(backwards).values, expected.values)
    _, refitted = fit(steps, backwards, TRAINING)
    assert sorted(refitted.features) == sorted(expected.features)
    assert_allclose(refitted.select(expected.features).values, expected.values, rtol=1e-5, atol=1e-5)


def test_a_narrowed_chain_gives_the_same_outputs_from_its_own_inputs(case):
    _, steps, block = case
    chain, expected = fit(steps, block, TRAINING)
    wanted = expected.features[1::2]
    narrow = chain.narrowed(wanted)
    assert_array_equal(narrow(block.select(narrow.inputs)).values, expected.select(wanted).values)


def test_the_input_is_never_overwritten_and_annotation_follows_its_features(case):
    _, steps, block = case
    writable = replace(block, values=block.values.copy(), annotation=block.annotation | {"symbol": block.features})
    chain, output = fit(steps, writable, TRAINING)
    chain(writable)
    chain.remarks(writable)
    assert_array_equal(writable.values, block.values)
    assert output.values.dtype == np.float32
    assert output.values.flags.c_contiguous
    if set(output.features) <= set(block.features):
        assert_array_equal(output.annotation["symbol"], output.features)
    else:
        # New features inherit nothing. `encode` itself says which covariate each indicator came from.
        assert set(output.annotation) == ({"category"} if block.levels else set())


def test_a_locked_model_scores_as_it_did(case, tmp_path):
    _, steps, block = case
    cohort = Cohort(block.samples, classes_of(CLASSES), np.arange(SAMPLES), {ONLY_LAYER: block})
    model = recipe_of({"method": "ridge"}, steps).fit(cohort, whole_cohort(cohort, 5, 1))
    save_model(model, tmp_path / "model.zip")
    opened = load_model(tmp_path / "model.zip")
    assert [each.step for each in opened.chains[ONLY_LAYER].steps][-len(steps) :] == list(map(parse_step, steps))
    scores = model.predict(cohort.blocks).values
    assert_array_equal(opened.predict(cohort.blocks).values, scores)
    assert np.ptp(scores[0]) > 0.1
