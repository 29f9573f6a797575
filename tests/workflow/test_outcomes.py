"""Each kind of outcome, from files to a report."""

import pytest

from tests.studies import read_result, run_study, simulated, write_study


@pytest.mark.parametrize(
    ("kind", "metric", "least", "columns"),
    [
        ("multiclass", "auc", 0.8, {"predicted", "p_A", "p_B", "p_C"}),
        ("count", "r2", 0.4, {"predicted", "exposure"}),
        ("survival", "c_index", 0.7, {"survival_0.5", "risk_group"}),
    ],
)
def test_outcome_runs_through_every_stage(tmp_path, kind, metric, least, columns):
    config = write_study(tmp_path, simulated(kind, samples=600, features=30))
    if kind == "survival":
        config["outcome"]["horizons"] = 0.5
    run_study(tmp_path, config)
    for name in ("risk/summary.tsv", "validation/summary.tsv"):
        assert (
            read_result(tmp_path, name).query(f"model == 'selected' and metric == '{metric}'").estimate.item() > least
        )
    assert columns <= set(read_result(tmp_path, "validation/predictions.tsv"))
    leaders = read_result(tmp_path, "screen/features.tsv")[:6]
    assert set(leaders.feature) == {f"g000{row}" for row in range(6)}
    assert (leaders.effect > 0).all()
    assert "held in independent validation" in (tmp_path / "results/demo/report.html").read_text()
