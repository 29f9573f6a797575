import numpy as np
import pytest
from scipy import special, stats

from oncosieve.data.arrays import as_names
from oncosieve.design.size_settings import ClassifierSize, FdrSize, FollowUpSize, ValidationSize
from oncosieve.design.sizes import follow_up_table, for_classifier, for_fdr, for_validation
from oncosieve.stats.winners_curse import correct


def test_dobbin_and_simon_as_in_mkpower():
    assert for_classifier(ClassifierSize(markers=22_000, difference=1.6, tolerance=0.1)) == (21, 21)
    cases, controls = for_classifier(ClassifierSize(markers=22_000, difference=1.6, prevalence=0.25))
    assert cases == 21 and controls in (62, 63)


def test_riley_as_in_pmvalsampsize():
    sizes = for_validation(ValidationSize(observed_expected_width=1, auc_width=0.1), prevalence=0.018, auc=0.8)
    assert (sizes["observed_expected"], sizes["auc"]) == pytest.approx((905, 4252), abs=1)


def test_the_slope_and_net_benefit_get_the_width_asked_for():
    random, gap = np.random.default_rng(0), np.sqrt(2) * stats.norm.ppf(0.8)
    sizes = for_validation(ValidationSize(slope_width=0.4, threshold=0.3), prevalence=0.2, auc=0.8)

    def cohorts(size):
        ill = random.random((1500, size)) < 0.2
        return ill, np.log(0.25) + (ill - 0.5) * gap**2 + gap * random.standard_normal(ill.shape)

    ill, logits = cohorts(sizes["calibration_slope"])
    terms, fit = np.stack([np.ones_like(logits), logits], axis=1), np.tile([0.0, 1.0], (1500, 1))[..., None]
    for _ in range(3):
        risk = special.expit((fit * terms).sum(axis=1))
        fit += np.linalg.solve(terms * (risk * (1 - risk))[:, None] @ terms.mT, terms @ (ill - risk)[..., None])
    assert 3.92 * fit[:, 1].std() == pytest.approx(0.4, rel=0.06)
    ill, logits = cohorts(sizes["net_benefit"])
    benefit = ((special.expit(logits) > 0.3) * np.where(ill, 1, -0.3 / 0.7)).sum(axis=1) / ill.sum(axis=1)
    assert 3.92 * benefit.std() == pytest.approx(0.2, rel=0.06)


def test_a_screen_of_that_size_has_the_power_and_the_fdr():
    cases, controls = for_fdr(FdrSize(markers=40_000, true_markers=2000, difference=1, controls_per_case=2))
    values = np.random.default_rng(0).standard_normal((40_000, cases + controls))
    values[:2000, :cases] += 1
    p_values = stats.ttest_ind(values[:, :cases], values[:, cases:], axis=1).pvalue
    found = stats.false_discovery_control(p_values) <= 0.05 / 0.95
    assert controls == 2 * cases
    assert found[:2000].mean() == pytest.approx(0.81, abs=0.03)
    assert found[2000:].sum() / found.sum() == pytest.approx(0.05, abs=0.015)


def test_a_follow_up_sized_on_corrected_effects_has_the_power_that_uncorrected_ones_promise():
    random = np.random.default_rng(0)
    truth = np.abs(random.normal(0, 2, 3000))
    z = truth + random.standard_normal(3000)
    truth, z = truth[z > 3.5], z[z > 3.5]
    found = {"feature": as_names(map(str, range(len(z)))), "effect": z, "p_value": 2 * stats.norm.sf(z)}
    found["corrected"] = correct(z, 1, 2 * stats.norm.sf(3.5)).estimate
    table = follow_up_table(found, 1000, FollowUpSize(samples=2500), {"7": "TP53"})
    assert table["feature"][table["symbol"] == "TP53"].tolist() == ["7"]
    count, ranked = table["carry_on"].sum(), truth[table["feature"].astype(int)]
    assert 50 < count < len(z) and table["carry_on"][:count].all() and table["samples"][count] > 2500

    def power_of_the_weakest(column):
        shifts = ranked[count - 40 : count] * np.sqrt(table[column][count - 1] / 1000)
        return stats.norm.cdf(shifts - stats.norm.isf(0.05 / count)).mean()

    assert power_of_the_weakest("samples") > 0.75
    assert power_of_the_weakest("uncorrected_samples") < 0.65
