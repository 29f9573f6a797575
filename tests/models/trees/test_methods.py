from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncosieve.data.arrays import as_names
from oncosieve.data.cohort import COVARIATES, ONLY_LAYER, Cohort
from oncosieve.data.quantities import Continuous
from oncosieve.data.survival import Survival
from oncosieve.errors import InputError
from oncosieve.fitting.forest import Grower, draw_bags
from oncosieve.fitting.proximity import clusters, outlyingness, proximities, scaling
from oncosieve.models.locked import load_model, save_model
from oncosieve.models.recipe import Recipe
from oncosieve.models.registry import parse_learner
from oncosieve.models.trees.gene_sets import rank_gene_sets, read_gmt
from oncosieve.models.trees.random_forest import RandomForest
from oncosieve.models.trees.targets import targets_of
from oncosieve.normalize.impute import Impute
from oncosieve.stats.kaplan_meier import KaplanMeier
from oncosieve.stats.resampling import whole_cohort
from tests.models.quick import quick_settings
from tests.normalize.blocks import clinical
from tests.studies import batch_of, block_of, classes_of, cohort_of, recipe_of, simulated

METHODS = ["cart", "bagging", "random_forest", "adaboost", "gradient_boosting"]


def locked(cohort, method, **settings):
    return recipe_of({"method": method, **quick_settings(method), **settings}).fit(cohort, whole_cohort(cohort, 5, 1))


@given(st.integers(0, 9999), st.integers(1, 2), st.booleans())
def test_a_survival_stump_has_the_best_log_rank_statistic_and_kaplan_meier_leaves(seed, causes, delayed):
    random = np.random.default_rng(seed)
    time, values = random.integers(1, 12, 40) * 1.0, random.integers(0, 6, (3, 40))
    entry = np.where(delayed & (random.random(40) < 0.5), time - random.integers(1, 5, 40), -np.inf)
    outcome = Survival(time, random.integers(0, 1 + causes, 40), entry, causes, (3.0, 7.5))
    grower = Grower(block_of(values), np.arange(3), np.zeros(3, int), tries=3, least_leaf=4, depth=1)
    stump, gains = grower(targets_of(outcome, np.ones(40))[0], np.ones((1, 40), np.uint16), random)
    at_risk = (entry[:, None] < time) & (time[:, None] >= time)
    expected = at_risk @ ((outcome.status > 0) / at_risk.sum(axis=0))

    def statistic(left):
        events = np.equal.outer(np.arange(1, 1 + causes), outcome.status) * 1.0
        excess = events @ left - events.sum(axis=1) * (expected @ left) / expected.sum()
        return (excess**2).sum() * (1 / (expected @ left) + 1 / (expected @ ~left))

    cuts = [row <= cut for row in values for cut in range(5) if 4 <= (row <= cut).sum() <= 36]
    assert gains[0] == pytest.approx(max(map(statistic, cuts)), rel=1e-5)
    curve = KaplanMeier.of(outcome.take(np.flatnonzero(values[stump.features[0]] <= stump.thresholds[0])))
    places = curve.times.searchsorted(outcome.horizons, "right")
    np.testing.assert_allclose(stump.means[1, -4:], [*curve.free[places], *curve.incidence[places]], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_monotone_transformations_change_no_split(method):
    cohort = simulated(samples=60, features=20)
    bent = cohort_of(np.exp(cohort.blocks[ONLY_LAYER].values / 2), cohort.outcome)
    settings = {"method": method, **quick_settings(method)} | ({"subsample": 1} if "boost" in method else {})
    found = []
    for each in (cohort, bent):
        sweep = parse_learner(settings).sweep(batch_of(each, np.ones(60)))
        sweep.advance(sweep.levels(0)[-1], np.arange(1))
        rows, predictor = sweep.freeze(0)()
        found.append((rows, predictor.features, predictor.children, predictor.importance))
    assert len(found[0][0])
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("method", ["cart", "gradient_boosting"])
def test_noise_gives_little_or_no_model(method):
    models = [locked(simulated("continuous", 80, 40, signal=0, seed=seed), method) for seed in range(5)]
    assert sum(len(model.features) == 0 for model in models) >= 3


@pytest.mark.parametrize("method", ["cart", "random_forest", "gradient_boosting"])
def test_one_split_separates_any_subset_of_a_covariates_levels(method, tmp_path):
    levels = np.arange(120) % 6
    block = clinical(site=["abcdef"[level] for level in levels])
    outcome = Continuous(10.0 * np.isin(levels, [1, 2, 5]))
    cohort = Cohort(block.samples, outcome, np.arange(120), {COVARIATES: block})
    stump = {"depth": 1, "shrinkage": 1, "trees": 3} if method == "gradient_boosting" else {}
    recipe = Recipe.model_validate({"normalize": {COVARIATES: ["encode"]}, "learner": {"method": method, **stump}})
    save_model(recipe.fit(cohort, whole_cohort(cohort, 5, 1)), tmp_path / "model.zip")
    model = load_model(tmp_path / "model.zip")
    np.testing.assert_allclose(model.predict(cohort.blocks).score, outcome.observed, atol=0.05)
    if method == "cart":
        root, *leaves = model.training["details"]["tree"]
        assert (len(leaves), root["questions"][0]["levels"]) == (2, ["b", "c", "f"])


def test_class_weights_trade_errors_and_name_real_classes():
    random = np.random.default_rng(0)
    codes = np.arange(300) < 45
    cohort = cohort_of(random.standard_normal((8, 300)) + 0.6 * codes, classes_of(codes))
    plain, weighted = (
        locked(cohort, "random_forest", min_leaf=5, class_weights=each).training["details"]["forest"]["errors"][-1]
        for each in (None, "balanced")
    )
    assert weighted["class_errors"][1] < plain["class_errors"][1] - 0.2
    with pytest.raises(InputError, match="names no class"):
        locked(cohort, "random_forest", class_weights={"C": 2})


def test_tuning_tries_more_features_when_one_of_many_matters():
    values = np.random.default_rng(0).standard_normal((400, 80))
    model = locked(cohort_of(values, classes_of(values[7] > 0)), "random_forest", features_per_split="tune")
    assert model.training["setting"]["features_per_split"] >= 160
    assert next(iter(model.training["details"]["forest"]["importance"])) == "g0007"


def test_partial_dependence_recovers_a_step():
    values = np.random.default_rng(0).standard_normal((5, 200))
    model = locked(cohort_of(values, Continuous(3.0 * (values[2] > 0))), "gradient_boosting")
    found = model.training["details"]["boosting"]["dependence"][0]
    assert found["feature"] == "g0002"
    grid = np.array(found["grid"])
    np.testing.assert_allclose(np.array(found["scores"][0])[abs(grid) > 0.1], 3 * (grid[abs(grid) > 0.1] > 0), atol=0.1)


def test_proximities_show_planted_clusters_and_an_outlier():
    assert proximities(np.array([[1, 1, -1], [2, 3, -1], [4, -1, 4]])).tolist() == [[1, 0.5, 1], [0.5, 1, 0], [1, 0, 1]]
    random, groups = np.random.default_rng(0), np.arange(45) // 15
    leaves = 2 * groups + (random.random((300, 45)) < 0.2)
    leaves[::2, 4] = 9
    near = proximities(leaves)
    found, places = clusters(near), scaling(near)
    np.testing.assert_array_equal(np.equal.outer(found, found), np.equal.outer(groups, groups))
    assert np.flatnonzero(outlyingness(near, groups) > 10).tolist() == [4]
    assert np.ptp(places[:, groups == 1], axis=1).max() < 0.1 * np.ptp(places, axis=1).min()


def test_subsamples_hold_whole_patients():
    bags = draw_bags(np.ones(20), np.arange(20) // 2, 30, np.random.default_rng(0), share=0.5)
    assert (bags[:, 0::2] == bags[:, 1::2]).all()
    assert (bags.sum(axis=1) == 10).all()


def test_proximity_imputation_beats_the_median():
    random = np.random.default_rng(0)
    truth = random.standard_normal((60, 2)) @ random.standard_normal((2, 150)) + 0.2 * random.standard_normal((60, 150))
    block, unseen = block_of(np.where(random.random(truth.shape) < 0.1, np.nan, truth)), np.arange(150) >= 100
    median, proximity = (
        np.mean((Impute(method=method).fit(block, 1 - unseen)(block).values - truth)[:, unseen] ** 2)
        for method in ("median", "proximity")
    )
    assert proximity < 0.4 * median


def test_gene_sets_are_matched_by_id_or_symbol_and_ranked(tmp_path):
    cohort, path = simulated(samples=60, features=30), tmp_path / "sets.gmt"
    symbols = as_names(f"GENE{row} /// X{row}" for row in range(30))
    cohort = replace(cohort, blocks={ONLY_LAYER: replace(cohort.blocks[ONLY_LAYER], annotation={"symbol": symbols})})
    path.write_bytes(
        b"\xef\xbb\xbfnoise\t\tg0020\tg0021\t\t\r\n\r\nreal\tna\tgene0\tx1\tg0002\tzzz\r\nabsent\tna\tq\r\n"
    )
    table = rank_gene_sets(cohort, RandomForest(trees=50), str(path), 1)
    assert (table["set"].tolist(), table["features"].tolist()) == (["real", "noise"], [3, 2])
    path.write_text("a,na,g0001,g0002\n")
    with pytest.raises(InputError, match=r"line 1.*tabs"):
        read_gmt(str(path))
    path.write_text("a\tna\tTP53\tMYC\n")
    with pytest.raises(InputError, match="No set"):
        rank_gene_sets(cohort, RandomForest(trees=50), str(path), 1)
