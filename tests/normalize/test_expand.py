from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline

from oncosieve.data.arrays import as_names
from oncosieve.errors import InputError
from oncosieve.normalize.expand import Expand
from tests.studies import block_of


def named(**rows):
    return replace(block_of(list(rows.values())), features=as_names(rows))


def expanded(block, counts=None, **settings):
    fitted = Expand(**settings).fit(block, np.ones(len(block.samples), int) if counts is None else np.array(counts))
    return fitted, dict(zip(fitted(block).features, fitted(block).values.tolist(), strict=True))


def test_products_are_centred_on_the_training_samples_and_a_flag_has_no_square():
    block = named(size=[1, 2, 6, 10], flag=[0, 0, 3, 7])
    assert expanded(block, [1, 1, 1, 0])[1] == {
        "size": [1, 2, 6, 10],
        "flag": [0, 0, 3, 7],
        "size^2": [4, 1, 9, 49],
        "flag*size": [2, 1, 6, 42],
    }
    assert expanded(block, center=False, curves="none")[1]["flag*size"] == [0, 0, 18, 70]


def test_splines_span_the_natural_splines_and_go_on_straight():
    values = np.arange(1.0, 101)
    terms = expanded(named(x=values), curves="splines", knots=5)[1]
    assert list(terms) == ["x", "x~1", "x~2", "x~3"]
    curve = CubicSpline([5, 28, 50, 73, 95], [1, -2, 4, 0, 3], bc_type="natural")
    inside = np.clip(values, 5, 95)
    expected = curve(inside) + (values - inside) * curve(inside, 1)
    basis = np.transpose([np.ones(100), *terms.values()])
    assert_allclose(basis @ np.linalg.lstsq(basis, expected)[0], expected, atol=1e-3)


def test_tied_values_give_fewer_knots_and_gaps_stay_gaps():
    terms = expanded(named(x=[0] * 97 + [1, 2, np.nan]), curves="splines", knots=6)[1]
    assert list(terms) == ["x", "x~1"]
    assert_array_equal(terms["x~1"][-4:], [0, 0.25, 1.5, np.nan])


def test_a_model_asks_only_for_the_features_of_its_terms():
    block = named(a=[1, 2, 4], b=[0, 5, 1], c=[3, 1, 8])
    fitted, terms = expanded(block)
    narrow = fitted.step.narrowed(fitted, as_names(["a*c"]))
    assert list(narrow.features) == ["a", "c"]
    assert narrow(block).values.tolist() == [terms["a*c"]]


def test_refusals():
    with pytest.raises(InputError, match="18,009,000 terms"):
        expanded(block_of(np.zeros((6000, 3))))
    with pytest.raises(InputError, match="already has 'a\\*b'"):
        expanded(named(**{"a": [1, 2], "b": [2, 1], "a*b": [2, 2]}))
