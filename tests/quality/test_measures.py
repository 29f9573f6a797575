from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from scipy.stats.contingency import association

from oncosieve.quality.arrays import SHARES, inspect_arrays, quantiles
from oncosieve.quality.confounding import cross_table
from oncosieve.quality.shift import shift
from tests.quality.cohorts import named, noise
from tests.studies import block_of


def test_association_matches_scipy_and_counts_patients():
    random = np.random.default_rng(0)
    cohort = named(noise(90, 0), codes=random.integers(0, 3, 90), batch=map(str, random.integers(0, 4, 90)))
    table = cross_table(cohort, "batch")
    expected = association(table.counts), chi2_contingency(table.counts).pvalue
    assert table.association() == pytest.approx(expected)
    doubled = cohort.take(np.arange(90).repeat(2))
    assert cross_table(doubled, "batch").association() == pytest.approx(expected)
    assert cross_table(replace(doubled, units=np.arange(180)), "batch").association()[1] < expected[1]


def test_a_long_cross_table_keeps_its_total():
    rows = cross_table(named(noise(90, 0), batch=map(str, np.arange(90) // 3)), "batch").rows()
    assert (len(rows), rows[-1][0], sum(int(cell) for row in rows for cell in row[1:])) == (20, "11 others", 90)


@pytest.mark.parametrize("assay", ["log", "intensity"])
def test_only_the_scrambled_array_is_outlying(assay):
    values = 3 * noise(1, 1, 300) + noise(40, 0, 300)
    values[:, 6], values[:30, 9], values[:, 11] = values[::-1, 6], np.nan, np.nan
    if assay == "intensity":
        values = 2**values * np.arange(1, 41) ** 2
    found = inspect_arrays(block_of(values), assay)
    assert np.flatnonzero(found.outlying).tolist() == [6]
    np.testing.assert_allclose(found.missing, np.isnan(values).mean(axis=0))


def test_quantiles_skip_gaps():
    values = noise(5, 0, 111).astype(np.float32)
    values[:10, 2] = np.nan
    expected = np.nanquantile(values, SHARES, axis=0, method="nearest")
    np.testing.assert_allclose(quantiles(block_of(values)), expected, atol=0.15)
    np.testing.assert_array_equal(quantiles(block_of(values))[:, 2], expected[:, 2])


def test_shift_is_in_standard_deviations_and_chance_is_what_noise_gives():
    old, new = (3 * noise(size, size, 3000).astype(np.float32) for size in (60, 25))
    ours, theirs = (np.arange(25) < 3).astype(int), np.arange(60) % 2
    none = shift(new, ours, old, theirs)
    assert none.size == pytest.approx(none.chance, rel=0.08)
    moved = shift(new + 6, ours, old, theirs)
    assert moved.size == pytest.approx(2, rel=0.03)
    assert moved.is_large
    assert not shift(new + 30 * ours, ours, old + 30 * theirs, theirs).is_large
