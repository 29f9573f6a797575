import numpy as np
import pytest

from oncosieve.data.arrays import as_names
from oncosieve.errors import InputError
from tests.normalize.blocks import chain_of, clinical, fit


def test_numbers_stay_and_levels_become_indicators_with_gaps_filled_from_training():
    block = clinical(age=["50", "60,5", None, "70", "999"], stage=["II", "i", "III", None, "ii "])
    _, coded = fit(["encode"], block, [1, 1, 1, 1, 0])
    assert coded.features.tolist() == ["age", "stage=II", "stage=III"]
    np.testing.assert_allclose(coded.values, [[50, 60.5, 60.5, 70, 999], [1, 0, 0, 1 / 3, 1], [0, 0, 1, 1 / 3, 0]])


def test_another_cohort_is_matched_by_text_whatever_its_codes_and_case():
    step = {"encode": {"categorical": ["Grade"]}}
    chain, _ = fit([step], clinical(grade=["1", "2", "3", "3"], sex=["F", "M", "M", "M"]))
    coded = chain(clinical(sex=["m", "f", None], grade=["3.0", "2", None]))
    assert coded.features.tolist() == ["grade=2", "grade=3", "sex=M"]
    np.testing.assert_allclose(coded.values, [[0, 1, 0.25], [1, 0, 0.5], [1, 0, 0.75]])
    assert chain.narrowed(as_names(["sex=M"])).inputs.tolist() == ["sex"]
    assert "missing for 1 of 2" in chain.remarks(clinical(sex=["m", None], grade=["1", "1"]))[0]


def test_a_level_of_a_held_out_fold_passes_but_one_that_discovery_lacks_is_refused():
    chain, coded = fit(["encode"], clinical(site=["a", "b", "a", "rare"]), [1, 1, 1, 0])
    assert coded.values[1].tolist() == [0, 0, 0, 1]
    with pytest.raises(InputError, match=r"'site' is 'new' for 's0001'.*only 'a', 'b', 'rare'"):
        chain(clinical(site=["a", "new"]))


def test_folds_share_one_matrix_unless_there_are_gaps():
    assert chain_of(["encode"], clinical(sex=["F", "M"])).is_fixed
    assert not chain_of(["encode"], clinical(sex=["F", "M", None])).is_fixed


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["50", "61", ">89"], "numeric but holds '>89'"),
        (["1,200", "900", "2,500"], "thousands or decimals"),
        ([f"P{number}" for number in range(9)], "like an id"),
        ([None, None], "has no values"),
    ],
)
def test_an_unusable_column_is_named(texts, message):
    with pytest.raises(InputError, match=message):
        fit(["encode"], clinical(column=texts))
