import numpy as np
import pytest
from scipy import integrate, stats

from oncosieve.design.power import evaluate, keeps_of, power_table, stage_table
from oncosieve.design.survivors import Step, Survivors, cut_for
from tests.design.designs import design_of, draw_patients, measure


def powers(design):
    table = power_table(design)
    return dict(zip(table["analysis"], table["power"], strict=True))


def test_the_reference_values_of_cats():
    design = design_of()
    assert powers(design) == pytest.approx({"one_stage": 0.940, "joint": 0.929, "replication": 0.784}, abs=5e-4)
    assert stage_table(design)["power"][0] == pytest.approx(0.972, abs=5e-4)
    table = power_table(design)
    assert list(table)[:3] == ["analysis", "power", "cost"]
    assert table["cost"] == pytest.approx([3000 * 300_000, *[1500 * 300_000 + 1500 * 948] * 2])
    assert table["false_discoveries"] == pytest.approx(299_999 * 1e-7)


@pytest.mark.parametrize("alpha", [1e-3, 1e-8, 1e-14])
@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_the_level_against_adaptive_quadrature(alpha, share):
    design = design_of(alpha=alpha, stages=[{"samples": share, "keep": 0.01}, {"samples": 1 - share}])
    first, last = stage_table(design)["threshold"]

    def density(z):
        centre, spread = z * np.sqrt(share), np.sqrt(1 - share)
        return 2 * stats.norm.pdf(z) * (stats.norm.sf(last, centre, spread) + stats.norm.cdf(-last, centre, spread))

    assert first == pytest.approx(stats.norm.isf(0.005))
    level = integrate.quad(density, first, 15, points=[last], epsabs=0, epsrel=1e-9)[0]
    assert level == pytest.approx(alpha, rel=1e-6, abs=0)


def test_three_stages_at_1e_8_against_a_fine_grid():
    steps, null, cuts = [Step(2), Step(3), Step(5)], Survivors(), []
    for stage, wanted in enumerate([1e-2, 1e-4, 1e-8]):
        cuts.append(cut_for(wanted, (1, null, steps[stage])))
        null = null.after(steps[stage], cuts[-1], steps[-1], 6)
    # Given the middle sum, the first and the last are independent normals.
    middle = np.linspace(cuts[1] * 5**0.5, 30, 20_001)
    first, last = stats.norm(0.4 * middle, 1.2**0.5), stats.norm(middle, 5**0.5)
    passing = [each.sf(edge) + each.cdf(-edge) for each, edge in ((first, cuts[0] * 2**0.5), (last, cuts[2] * 10**0.5))]
    level = 2 * integrate.simpson(stats.norm.pdf(middle, 0, 5**0.5) * passing[0] * passing[1], x=middle)
    assert level == pytest.approx(1e-8, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(10))
def test_any_design_holds_its_level_and_keeping_all_loses_nothing(seed):
    random = np.random.default_rng(seed)
    count, alpha = random.integers(2, 6), 10 ** random.uniform(-9, -5)
    shares, keeps = (
        0.02 + random.dirichlet(np.ones(count)) * (1 - 0.02 * count),
        np.sort(10 ** random.uniform(-4, 0, 4)),
    )
    stages = [{"samples": share, "keep": keep} for share, keep in zip(shares[:-1], keeps[::-1], strict=False)]
    last = [{"samples": shares[-1]}]
    table = power_table(design_of({"relative_risk": 1}, alpha=alpha, stages=stages + last))
    assert table["power"] == pytest.approx(alpha, rel=1e-5, abs=0)
    found = powers(design_of(alpha=alpha, stages=stages + last))
    assert found["replication"] <= found["joint"] + 1e-6 <= found["one_stage"] + 1e-4
    found = powers(design_of(alpha=alpha, stages=[stage | {"keep": 1} for stage in stages] + last))
    assert found["joint"] == pytest.approx(found["one_stage"], abs=1e-4)


@pytest.mark.parametrize(("patients", "difference", "alpha"), [(6, 2.5, 0.01), (20, 1.5, 1e-4), (300, 0.5, 1e-8)])
def test_one_continuous_stage_is_a_t_test(patients, difference, alpha):
    effect, df = {"type": "continuous", "difference": difference}, 2 * patients - 2
    design = design_of(effect, cases=patients, controls=patients, alpha=alpha, stages=[{"samples": 1}])
    exact = stats.nct.sf(stats.t.isf(alpha / 2, df), df, difference * np.sqrt(patients / 2))
    assert powers(design)["joint"] == pytest.approx(exact, abs=0.005)


def staged(**first):
    return [{"samples": 0.5, "keep": 0.00316} | first, {"samples": 0.5}]


@pytest.mark.parametrize("effect", [{}, {"model": "recessive"}, {"type": "continuous", "difference": 0.25}])
def test_pools_of_one_are_individual_assays(effect):
    pooled = design_of(effect, stages=staged(pool_size=1, pool_error=0.5, replicates=3))
    assert powers(pooled) == powers(design_of(effect, stages=staged()))


def test_faultless_pools_lose_nothing_per_allele_little_if_dominant_and_much_if_recessive():
    def loss(model, risk):
        effect = {"model": model, "relative_risk": risk}
        return powers(design_of(effect))["joint"] - powers(design_of(effect, stages=staged(pool_size=125)))["joint"]

    assert loss("multiplicative", 1.5) == pytest.approx(0, abs=1e-9)
    assert 0 < loss("dominant", 1.6) < 0.08
    assert loss("recessive", 2.6) > 0.3


def test_costs_by_hand():
    stages = staged(pool_size=125, replicates=2, cost={"specimen": 5, "array": 900})
    table = power_table(design_of(stages=stages, cost={"specimen": 2, "array": 10, "marker": 0.1}))
    assert table["cost"][:2] == pytest.approx([3000 * 905, 1500 * 5 + 24 * 900 + 1500 * (12 + 94.8)])


POOLS = {"pool_size": 10, "replicates": 2, "pool_error": 0.3}
SIMULATED = {
    "three stages": ({"frequency": 0.3, "relative_risk": 1.5}, {}),
    "additive pools": ({"model": "additive", "relative_risk": 1.7}, POOLS | {"measurement_error": 0.08}),
    "dominant pools": ({"model": "dominant", "relative_risk": 1.8}, POOLS | {"measurement_error": 0.05}),
    "recessive pools": ({"model": "recessive", "frequency": 0.4, "relative_risk": 2.1}, POOLS),
    "continuous pools": ({"type": "continuous", "difference": 0.3}, POOLS | {"measurement_error": 0.3}),
    "paired pools": ({"type": "paired", "difference": 0.22, "correlation": 0.6}, POOLS | {"measurement_error": 0.2}),
}


@pytest.mark.parametrize("case", SIMULATED)
def test_power_and_level_against_whole_studies_simulated_patient_by_patient(case):
    (effect, first), random, true, markers = SIMULATED[case], np.random.default_rng(1), 5000, 20_000
    stages = [{"samples": 0.4, "keep": 0.2} | first, {"samples": 0.3, "keep": 0.06}, {"samples": 0.3}]
    design = design_of(effect, alpha=0.01, cases=200, controls=200, stages=stages)
    effect, planned = design.effect, evaluate(design, design.measurings(), keeps_of(design))
    alive, total, information = np.ones(markers, bool), 0, 0
    for stage, how, cut in zip(design.stages, design.measurings(), planned.cuts, strict=True):
        values = draw_patients(effect, markers, np.repeat([0, 1], how.cases), random, true)
        if effect.type == "snp" and stage.pool_size == 1 and effect.model in ("dominant", "recessive"):
            values = values > (effect.model == "recessive")
        pools = measure(values.reshape(markers, -1, stage.pool_size), stage, effect.type == "snp", random).mean(axis=2)
        controls, cases = np.split(pools, 2, axis=1)
        gaps, units = cases.mean(axis=1) - controls.mean(axis=1), cases.shape[1]
        paired = effect.type == "paired"
        spread = (cases - controls).var(1, ddof=1) if paired else cases.var(1, ddof=1) + controls.var(1, ddof=1)
        if effect.type == "snp" and stage.pool_size > 1:  # known from the other markers
            z = gaps / np.sqrt(np.where(np.arange(markers) < true, spread[:true].mean(), spread[true:].mean()) / units)
        else:
            z = np.sign(gaps) * stats.norm.isf(
                stats.t.sf(abs(gaps) / np.sqrt(spread / units), (units - 1) * (2 - paired))
            )
        weight, replicated = effect.signal(how).information, alive & (np.sign(total) * z > planned.replication_cut)
        total, information = total + np.sqrt(weight) * z, information + weight
        alive &= np.abs(total) > cut * np.sqrt(information)
    assert 0.3 < planned.power < 0.8
    assert alive[:true].mean() == pytest.approx(planned.power, abs=0.025)
    assert replicated[:true].mean() == pytest.approx(planned.replication_power, abs=0.025)
    assert [alive[true:].mean(), replicated[true:].mean()] == pytest.approx([0.01, 0.01], abs=0.0028)


def test_true_markers_compete_for_the_places():
    stages, effect = [{"samples": 0.3, "keep": 0.1}, {"samples": 0.7}], {"type": "continuous", "difference": 0.2}
    design = design_of(effect, markers=1000, true_markers=100, alpha=1e-3, stages=stages)
    z = np.random.default_rng(0).standard_normal((300, 1000))
    z[:, :100] += 0.2 * np.sqrt(200)
    listed = np.abs(z) > np.sort(np.abs(z))[:, [-101]]
    assert stage_table(design)["power"][0] == pytest.approx(listed[:, :100].mean(), abs=0.01)
    assert (power_table(design)["level"] <= 1.000001e-3).all()
