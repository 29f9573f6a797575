import numpy as np
import pytest

from oncosieve.data.arrays import as_names
from oncosieve.errors import InputError
from oncosieve.io.outcome_settings import OutcomeSettings
from oncosieve.io.outcomes import read_outcome
from oncosieve.io.sheet import Sheet

SURVIVAL = {"type": "survival", "time": "t", "event": "e"}


def read(settings, discovery=True, labels=None, **columns):
    columns = {name: as_names(cells.split("|")) for name, cells in columns.items()}
    ids = as_names(f"s{row}" for row in range(len(next(iter(columns.values())))))
    return read_outcome(Sheet("sheet.tsv", ids, columns), OutcomeSettings(**settings), labels or {}, discovery)


def test_labels_ignore_case_and_spaces_and_gaps_are_left_out():
    reasons, outcome = read({"type": "binary", "column": "c", "positive": "aml"}, c="AML|ALL|NA| aml |all||AML|ALL")
    assert (reasons == "").tolist() == [1, 1, 0, 1, 1, 0, 1, 1]
    assert (outcome.labels, outcome.codes.tolist()) == (("ALL", "AML"), [1, 0, 1, 0, 1, 0])


@pytest.mark.parametrize(("positive", "cells"), [(False, "yes|no"), (1, "0|1.0"), (True, "FALSE|TRUE"), (1, "02|01")])
def test_a_class_that_yaml_reads_as_another_type(positive, cells):
    assert read({"type": "binary", "column": "c", "positive": positive}, c=cells)[1].codes.tolist() == [0, 1]


def test_a_third_class_must_be_declared():
    settings = {"type": "binary", "column": "c", "positive": "a"}
    with pytest.raises(InputError, match="but the outcome is binary"):
        read(settings, c="a|b|c")
    with pytest.raises(InputError, match="this cohort's `labels`"):
        read(settings, discovery=False, c="first|b")
    assert read(settings | {"negative": ["b", "c"]}, c="a|b|c")[1].codes.tolist() == [1, 0, 0]


def test_a_validation_cohort_is_recoded_by_name_and_a_strange_class_is_refused():
    settings = {"type": "multiclass", "column": "c"}
    response = read(settings, c="a|b|c")[1].response
    _, later = read(settings, discovery=False, labels={"third": "c"}, c="third|B")
    assert later.as_seen_by(response, "").codes.tolist() == [2, 1]
    with pytest.raises(InputError, match="'third'"):
        read(settings, discovery=False, c="third|B")[1].as_seen_by(response, "")


def test_time_zero_is_kept_and_zero_one_needs_no_declaration():
    reasons, outcome = read(SURVIVAL | {"entry": "in"}, t="0|2,5|3|", e="1|0|1|1", **{"in": "0|1|0|0"})
    assert (reasons == "").tolist() == [1, 1, 1, 0]
    assert (outcome.time.tolist(), outcome.status.tolist()) == ([0, 2.5, 3], [1, 0, 1])
    assert outcome.at_risk(np.array([0.0, 1.0, 2.0]), np.ones(3)).tolist() == [2, 1, 2]


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        (SURVIVAL, {"t": "1|-2", "e": "1|0"}, "'s1' has a negative time"),
        (SURVIVAL, {"t": "1|2", "e": "1|2"}, "Say which is the event"),
        (SURVIVAL, {"t": "1|2", "e": "dead|alive"}, "Say which is the event"),
        (SURVIVAL | {"event_value": 1}, {"t": "1|2|3", "e": "0|1|2"}, "'0', '2' beside the declared"),
        (SURVIVAL | {"event_value": "died"}, {"t": "1|2", "e": "dead|alive"}, "never has 'died'"),
        (SURVIVAL | {"entry": "s"}, {"t": "1|2", "e": "1|0", "s": "0|2"}, "'s1' enters at or after"),
        (SURVIVAL | {"horizons": 9}, {"t": "1|2", "e": "1|0"}, "does not support 9"),
        ({"type": "count", "column": "c"}, {"c": "1|2.5"}, "'s1' is not a count"),
        ({"type": "count", "column": "c", "exposure": "x"}, {"c": "1|2", "x": "1|0"}, "not above 0"),
        ({"type": "continuous", "column": "c"}, {"c": "1|<0.1"}, "is not a number"),
        ({"type": "continuous", "column": "c"}, {"c": "1|1"}, "the same for every sample"),
    ],
)
def test_refusals(settings, columns, message):
    with pytest.raises(InputError, match=message):
        read(settings, **columns)


def test_a_validation_cohort_coded_one_and_two_is_not_turned_round():
    settings, columns = SURVIVAL | {"event_value": 1}, {"t": "1|2|3", "e": "1|2|2"}
    with pytest.raises(InputError, match="often marks the event"):
        read(settings, discovery=False, **columns)
    assert read(settings, False, {"1": "0", "2": "1"}, **columns)[1].status.tolist() == [0, 1, 1]
    assert read(settings, False, {"2": "0"}, **columns)[1].status.tolist() == [1, 0, 0]
    assert read(settings | {"censored_value": 2}, False, **columns)[1].status.tolist() == [1, 0, 0]


def test_a_declared_competing_event():
    settings = SURVIVAL | {"event_value": "relapse", "competing_value": "Dead"}
    _, outcome = read(settings, t="1|2|3", e="dead|Relapse|alive")
    assert (outcome.status.tolist(), outcome.outputs) == ([2, 1, 0], 2)


def test_an_offset_is_the_log_of_the_exposure():
    _, outcome = read({"type": "count", "column": "c", "offset": "o"}, c="1|5", o="0|1")
    np.testing.assert_allclose(outcome.exposure, [1, np.e])


def test_binary_at_a_horizon_leaves_out_those_censored_too_early():
    reasons, outcome = read(SURVIVAL | {"type": "binary", "horizon": 5}, t="2|2|5|5|9|9", e="1|0|1|0|1|0")
    assert reasons.tolist() == ["", "censored before the horizon", "", "", "", ""]
    assert outcome.codes.tolist() == [1, 1, 0, 0, 0]


def test_default_horizons_are_round_and_supported():
    times = np.random.default_rng(0).exponential(30, 200).round(1)
    _, outcome = read(SURVIVAL, t="|".join(map(str, times)), e="|".join("1" * 200))
    assert outcome.horizons == (15, 30, 60)  # for 14.9, 30.7 and 78.6; under a tenth are followed beyond 80
