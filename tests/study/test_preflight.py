from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncosieve.data.survival import Survival
from oncosieve.errors import InputError
from oncosieve.quality.sufficiency import check_size
from oncosieve.study.config import parse_study
from oncosieve.study.preflight import check_inputs
from tests.studies import classes_of, cohort_of, simulated, write_study


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Checks a study whose sheet has these classes, and these columns by role."""
    monkeypatch.chdir(tmp_path)

    def run(classes, risk=None, **roles):
        cohort = cohort_of(np.ones((2, len(classes))), classes_of(["ABC".index(label) for label in classes]))
        config = write_study(tmp_path, cohort, columns={role: role for role in roles}, risk=risk or {})
        config["cohorts"] = {"discovery": {"features": "features.tsv", "samples": "samples.tsv"}}
        sheet = pd.read_csv("samples.tsv", sep="\t").assign(**{role: list(cells) for role, cells in roles.items()})
        sheet.to_csv("samples.tsv", sep="\t", index=False)
        check_inputs(parse_study(config))

    return run


def test_a_batch_that_determines_the_outcome_is_refused_with_its_table(check):
    with pytest.raises(InputError, match=r"samples\.tsv, column 'batch': the batch determines") as error:
        check("AAAABBB", batch="xxxyzzz")
    assert "batch  A  B\n      x  3  0\n      y  1  0\n      z  0  3" in str(error.value)


def test_one_class_alone_in_its_batches_is_refused(check):
    with pytest.raises(InputError, match="No batch holds both 'C' and another"):
        check("AAABBBCCC", batch="xyxyxyzzz")


def test_batches_that_link_the_classes_pass_and_so_does_any_site(check):
    check("AAABBBCCC", batch="wwxxzyyvv")
    check("AAABBB", batch="xxxxxx", site="uuuvvv")


def test_a_misspelt_class_in_the_costs_is_refused(check):
    check("AAABBB", risk={"costs": {"b": {"A": 5}}})
    with pytest.raises(InputError, match=r"`risk\.costs` names 'BB', which is not a class"):
        check("AAABBB", risk={"costs": {"BB": {"A": 5}}})


def test_sizes_count_patients(check):
    with pytest.raises(InputError, match="class 'B' has 2 independent samples"):
        check("AAAABBBB", group="pqrsttuu")
    with pytest.raises(InputError, match=r"has 5 independent samples.*at least 6"):
        check("AAAAABBBBB", pair="pqrstpqrst")


def test_survival_needs_three_independent_events():
    outcome = Survival(np.arange(12.0), (np.arange(12) < 3).astype(int), np.full(12, -np.inf))
    cohort = replace(simulated(samples=12), outcome=outcome)
    check_size(cohort, "sheet")
    with pytest.raises(InputError, match="2 independent events"):
        check_size(replace(cohort, units=np.arange(12) // 2), "sheet")
