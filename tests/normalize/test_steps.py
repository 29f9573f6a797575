"""Each step's own answers and refusals."""

from dataclasses import replace

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import median_abs_deviation, zscore

from oncosieve.data.arrays import as_names
from oncosieve.errors import InputError
from oncosieve.normalize.registry import DEFAULT_CHAINS, parse_step
from tests.normalize.blocks import fit, snps
from tests.studies import block_of

RANDOM = np.random.default_rng(0).normal(5, 2, (30, 24))


@pytest.mark.parametrize(
    ("step", "values", "expected"),
    [
        ({"clip": {"floor": 1, "ceiling": 5}}, [[-3, 2, 9]], [[1, 2, 5]]),
        ({"log": {"base": 10, "offset": 1}}, [[0, 9, 999]], [[0, 1, 3]]),
        ({"glog": {"noise": 4}}, [[-3, 0, 3, 2**20, 2.0**100]], [[0, 1, 2, 20, 100]]),
        ("range_filter", [[100, 600], [100, 601], [200, 1000], [0, 501]], [[100, 601], [0, 501]]),
        ({"variance_filter": {"top": 2}}, [[0, 1], [0, 3], [5, 5], [0, 2]], [[0, 3], [0, 2]]),
        ("variance_filter", [[0.1, 0.1, 0.1], [1, nan, nan], [1, 2, 3]], [[1, 2, 3]]),
        ({"missing_filter": {"max_missing": 0}}, [[1, nan], [1, 2]], [[1, 2]]),
        ("scale_arrays", RANDOM, zscore(RANDOM, ddof=1)),
        ({"scale_arrays": {"center": "none", "scale": "mad"}}, RANDOM, RANDOM / 1.4826 / median_abs_deviation(RANDOM)),
        ({"scale_arrays": {"center": "median"}}, [[3], [3]], [[0], [0]]),
        ("standardize", [*RANDOM, np.full(24, 0.1)], zscore(RANDOM, axis=1, ddof=1)),
        ("median_scaling", [[1, 2, 8], [3, 6, 24], [0, 0, 0]], [[2, 2, 2], [6, 6, 6], [0, 0, 0]]),
        ("rank", [[5, 1], [5, 3], [9, 2]], [[0.25, 0], [0.25, 1], [1, 0.5]]),
        ("impute", [[1, 2, 9, nan], [nan] * 4], [[1, 2, 9, 2]]),
        ({"impute": {"method": "mean"}}, [[1, 2, 9, nan]], [[1, 2, 9, 4]]),
        ({"impute": {"method": "low", "fraction": 0.5}}, [[4, 6, nan]], [[4, 6, 2]]),
        ("genotype_coding", [[0, 0, 1, 2], [2, 2, 1, 0]], [[0, 0, 1, 2]] * 2),
        ({"genotype_coding": {"model": "dominant"}}, [[0, 0, 1, 2], [2, 2, 1, 0]], [[0, 0, 1, 1]] * 2),
        ({"genotype_coding": {"model": "recessive"}}, [[0, 0, 1, 2], [2, 2, 1, 0]], [[0, 0, 0, 1]] * 2),
    ],
)
def test_known_answers(step, values, expected):
    assert_allclose(fit([step], block_of(values))[1].values, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("step", "values", "message"),
    [
        ("log", [[1, 0]], "'g0000' of sample 's0001' is 0, which has no logarithm"),
        ("range_filter", [[-1, 900]], "max / min means nothing"),
        ("variance_filter", [[1, 1]], "leaves no feature"),
        ("standardize", [[1, 2, nan]], "missing, and no step fills it in"),
        ("pca", [[1, 2, nan]], "`- impute` before `pca`"),
        ("pca", [[1, 1, 1]], "no feature varies"),
        ("median_scaling", [[-1, -2]], "no positive value"),
        ({"impute": {"method": "low", "fraction": 0.5}}, [[-4, nan]], "is no lower"),
        ("log_cpm", [[3, -1]], "is -1, which is no count"),
        ("count_filter", [[0, 0]], "no reads"),
        ({"log_cpm": {"library": "median_of_ratios"}}, [[3, 0], [0, 3]], "library: tmm"),
        ("genotype_filter", [[0, 1, 9]], "is 9, which is no genotype"),
        ("combat", [[1, 2]], "columns.batch"),
    ],
)
def test_unsuitable_values_are_refused(step, values, message):
    with pytest.raises(InputError, match=message):
        fit([step], block_of(values))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("quantiles", "Did you mean 'quantile'"),
        ({"log": {}, "impute": {}}, "on its own line"),
        ({"clip": {"floor": 5, "ceiling": 1}}, "below the ceiling"),
        ({"variance_filter": {"top": 5, "share": 0.5}}, "not both"),
        ({"impute": {"neighbours": 3}}, "belongs to `method: knn`"),
    ],
)
def test_unsuitable_settings_are_refused(step, message):
    with pytest.raises(ValueError, match=message):
        parse_step(step)


def test_glog_finds_the_noise_in_the_negative_values():
    random = np.random.default_rng(0)
    values = np.vstack([random.normal(0, 30, (300, 50)), random.lognormal(8, 1, (300, 50))])
    assert fit(["glog"], block_of(values))[0].steps[0].overall["noise"] == pytest.approx(30, rel=0.05)


def test_the_intensity_default_keeps_a_small_panels_shift_and_survives_zeros_and_gaps():
    values = 2**RANDOM * np.repeat([1, 8], 12)
    values[0, 0], values[1, 1] = 0, nan
    chain, output = fit(DEFAULT_CHAINS["intensity"], block_of(values))
    assert output.values[:, 12:].mean() - output.values[:, :12].mean() == pytest.approx(3, abs=0.4)
    assert output.values[0, 0] > -3
    assert chain.narrowed(output.features[:2]).inputs.tolist() == ["g0000", "g0001"]


def test_the_log_default_changes_no_observed_value():
    block = block_of(np.where(RANDOM > 8, nan, RANDOM))
    assert_array_equal(fit(DEFAULT_CHAINS["log"], block)[1].values[RANDOM <= 8], block.values[RANDOM <= 8])


@pytest.mark.parametrize("library", ["tmm", "median_of_ratios"])
def test_a_new_samples_depth_and_a_few_dominant_genes_do_not_move_the_rest(library):
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(6, 1, (400, 1)), (400, 6))
    chain, expected = fit([{"log_cpm": {"library": library}}], block_of(counts))
    deeper = 3 * counts * np.where(np.arange(400) < 8, 100, 1)[:, None]
    assert_allclose(chain(block_of(deeper)).values[8:], expected.values[8:], atol=0.02)


def test_cluster_means_recover_modules():
    random = np.random.default_rng(0)
    values = np.repeat(random.normal(size=(3, 40)), 10, axis=0) + random.normal(0, 0.3, (30, 40))
    block = block_of(values * random.uniform(1, 9, (30, 1)))
    chain, means = fit([{"cluster_means": {"clusters": 3}}], block)
    assert_allclose(means.values, zscore(values, axis=1, ddof=1).reshape(3, 10, 40).mean(axis=1), atol=1e-5)
    assert_array_equal(chain.narrowed(means.features[:1]).inputs, block.features[:10])


def test_reductions_give_no_more_than_the_samples_span():
    assert fit(["pca"], block_of(RANDOM[:, :4]))[1].features.tolist() == ["PC1", "PC2", "PC3"]
    assert len(fit(["cluster_means"], block_of(RANDOM[[0, 0, 1]]))[1].features) == 2


def test_each_genotype_rule_drops_its_own_snp_but_x_is_not_tested_for_proportions():
    good, split = np.repeat([0.0, 1, 2], [25, 50, 25]), np.repeat([0, 2], 50)
    rows = [good, np.where(np.arange(100) < 6, nan, good), 2 - (np.arange(100) < 1), split, split, np.arange(100) < 2]
    block = snps(rows, "A/G " * 6, chromosome=["1", "1", "1", "1", "chrX", "1"])
    assert fit(DEFAULT_CHAINS["genotype"], block)[1].features.tolist() == ["g0000", "g0004", "g0005"]


@pytest.mark.parametrize("steps", [[], ["align_alleles"]])
def test_alleles_are_aligned_whatever_the_chain(steps):
    chain, _ = fit(steps, snps([[0, 1, 2]] * 7, "A/G A/G A/G A/G A/T A/G AT/A"))
    later = snps([[0]] * 7, "a/g G/A T/C C/T T/A 0/A A/AT")
    assert chain(later).values[:, 0].tolist() == [0, 2, 0, 2, 2, 2, 2]
    swapped, strand, ambiguous = chain.remarks(later)
    assert swapped.endswith("recounted: 'g0001', 'g0003', 'g0004', 'g0005', 'g0006'.")
    assert strand.endswith("other strand: 'g0002', 'g0003'.")
    assert ambiguous.endswith("that of other SNPs is not: 'g0004'.")
    assert "names no alleles" in chain.remarks(replace(later, annotation={}))[0]
    with pytest.raises(InputError, match="g0001 is A/C, not A/G"):
        chain(snps([[0]] * 7, "A/G A/C A/G A/G A/T A/G AT/A"))


def in_batches(values, batches):
    return block_of(values, batches=as_names(batches))


def test_a_new_batch_is_left_alone_and_its_shift_is_reported():
    chain, adjusted = fit(["combat"], in_batches(RANDOM, "ab" * 12))
    later = in_batches(RANDOM + 4, "c" * 24)
    assert_array_equal(chain(later).values, later.values)
    assert_array_equal(chain(replace(later, batches=None)).values, later.values)
    assert_array_equal(chain(in_batches(RANDOM, ["A", " B"] * 12)).values, adjusted.values)
    shift = np.median(4 / RANDOM.std(axis=1, ddof=1))
    [remark] = chain.remarks(later)
    assert "'c' (24 samples), which gets no batch adjustment" in remark
    assert f"{shift:.2f} SD" in remark


def test_recentring_is_labelled_and_needs_enough_samples():
    chain, _ = fit([{"combat": {"new_batches": "recenter"}}], in_batches(RANDOM, "ab" * 12))
    later = in_batches(RANDOM + 4, "c" * 21 + "ddd")
    values = chain(later).values
    assert_allclose(values[:, :21].mean(axis=1), RANDOM.mean(axis=1), atol=1e-5)
    assert_array_equal(values[:, 21:], later.values[:, 21:])
    assert "gives up single-sample scoring" in chain.remarks(later)[0]


def test_combat_takes_one_batch_and_a_lone_sample_drawn_twice():
    block = in_batches(RANDOM, "a" * 24)
    assert_array_equal(fit(["combat"], block)[1].values, block.values)
    block = in_batches(RANDOM, "a" * 12 + "b" * 11 + "c")
    chain, adjusted = fit(["combat"], block, [1] * 23 + [2])
    assert (adjusted.values != block.values).all()
    assert "'c' has one sample" in chain.remarks(block)[0]
