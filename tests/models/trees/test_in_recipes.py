from dataclasses import replace

import numpy as np

from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.data.quantities import Continuous
from oncosieve.models.locked import load_model, save_model
from oncosieve.stats.resampling import whole_cohort
from tests.studies import cohort_of, read_result, recipe_of, run_study, simulated, write_study


def test_a_locked_tree_places_a_new_gap_by_its_surrogate(tmp_path):
    values = np.random.default_rng(0).standard_normal((4, 100))
    values[1] = -(values[0] ** 3)
    cohort = cohort_of(values, Continuous(5.0 * (values[0] > 0.3)))
    save_model(recipe_of({"method": "cart"}).fit(cohort, whole_cohort(cohort, 5, 1)), tmp_path / "model.zip")
    for row in (0, 1):
        gappy = np.where(np.arange(4)[:, None] == row, np.nan, values).astype(np.float32)
        block = replace(cohort.blocks[ONLY_LAYER], values=gappy)
        found = load_model(tmp_path / "model.zip").predict({ONLY_LAYER: block}).score
        np.testing.assert_allclose(found, cohort.outcome.observed, atol=1e-5)


def test_a_forests_ranking_keeps_a_feature_that_no_slope_shows():
    values = np.random.default_rng(0).standard_normal((30, 150))
    values[9] = np.append(values[9, :75], -values[9, :75])
    cohort = cohort_of(values, Continuous(values[9] ** 2))
    model = recipe_of({"method": "cart", "top": 1, "top_by": "forest"}).fit(cohort, whole_cohort(cohort, 3, 1))
    assert model.features.tolist() == ["g0009"]


def test_a_study_shows_its_trees_and_a_new_gmt_file_reruns_only_the_ranking(tmp_path):
    (tmp_path / "sets.gmt").write_text("<real>\tna\tg0000\tg0001\nnoise\tna\tg0010\tg0011\n")
    models = {"tree": {"method": "cart"}, "forest": {"method": "random_forest", "trees": 50, "gene_sets": "sets.gmt"}}
    config = write_study(tmp_path, simulated("survival", 160, 15, signal=3), models=models)
    run_study(tmp_path, config)
    page = (tmp_path / "results/demo/report.html").read_text()
    for figure in ("tree_tree", "leaves_tree", "errors_forest", "importance_forest", "proximities_forest"):
        assert f"figure-trees_{figure}" in page
    assert "&lt;real&gt;" in page
    assert "permutation" in read_result(tmp_path, "models/forest/signature.tsv")
    assert len(read_result(tmp_path, "models/forest/proximities.tsv")) == 120
    (tmp_path / "sets.gmt").write_text("other\tna\tg0002\tg0003\n")
    plan = run_study(tmp_path, config, "--dry-run").stdout
    assert "rule rank_gene_sets" in plan
    assert "rule lock_model" not in plan
