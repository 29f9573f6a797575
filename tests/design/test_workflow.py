import numpy as np
import pandas as pd
import pytest

from oncosieve.errors import InputError
from oncosieve.study.config import Study, parse_study
from tests.design.designs import BINARY, SKOL, assay, design_of, draw_patients, sheet_of
from tests.studies import read_result, run_study


def test_a_three_stage_pooled_study_from_allocation_to_the_final_table(tmp_path):
    (sheet := sheet_of(600, 600)).to_csv(tmp_path / "sheet.csv", index=False)
    pools = {"pool_size": 25, "replicates": 2, "pool_error": 0.1, "measurement_error": 0.02}
    stages = [{"samples": 0.5, "keep": 0.05} | pools, {"samples": 0.25, "keep": 0.01}, {"samples": 0.25}]
    given = SKOL | {"markers": 2000, "alpha": 1e-5, "cases": 600, "controls": 600, "stages": stages, "outcome": BINARY}
    given |= {"effect": SKOL["effect"] | {"relative_risk": 2}, "allocate": {"samples": "sheet.csv", "balance": "age"}}
    config = {"study": "demo", "design": given, "sample_size": {"validation": {"auc": 0.8, "prevalence": 0.1}}}
    design, folder = design_of(**given), tmp_path / "results/demo/design"
    values = draw_patients(design.effect, 2000, (sheet.status == "case").to_numpy() * 1, np.random.default_rng(0), 8)
    truth = pd.DataFrame(values, [f"rs{row}" for row in range(2000)], sheet["sample"])
    run_study(tmp_path, config, cores=1)
    assert read_result(tmp_path, "design/power.tsv").analysis.tolist() == ["one_stage", "joint", "replication"]

    def arrive(number, markers):
        assay(design, number, truth.loc[markers], folder / "allocation").to_csv(
            tmp_path / f"{number}.csv", index_label="snp"
        )
        stages[number - 1]["data"] = {"features": f"{number}.csv"}

    arrive(1, truth.index)
    run_study(tmp_path, config, cores=1)
    assert "Carry 100 of its 2,000 markers on to stage 2" in (folder.parent / "report.html").read_text()
    written = {path: path.stat().st_mtime_ns for path in folder.rglob("*.tsv")}
    for number in (2, 3):
        arrive(number, read_result(tmp_path, "design/stage_1/selected.tsv").feature)
    run_study(tmp_path, config, cores=1)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    final = read_result(tmp_path, "design/stage_3/markers.tsv")
    found = final[final.significant == 1]
    assert len(final) == 20 and set(found.feature) == set(truth.index[:8])
    assert np.exp(found.corrected.mean()) == pytest.approx(2.2, abs=0.25)  # the odds ratio for a relative risk of 2
    refused = run_study(tmp_path, config | {"seed": 2}, cores=1, check=False)
    assert refused.returncode and "`draw: 2`" in refused.stderr and all(path.exists() for path in written)


def test_only_a_study_that_just_plans_needs_no_cohorts():
    study = parse_study({"study": "demo", "design": SKOL})
    assert not isinstance(study, Study) and parse_study(study.plain()) == study
    for more, message in (
        ({"design": SKOL, "assay": "log"}, "is required"),
        ({"design": None}, "nothing under `design`"),
        ({"sample_size": {"follow_up": True}}, "needs a discovery cohort"),
    ):
        with pytest.raises(InputError, match=message):
            parse_study({"study": "demo"} | more)
