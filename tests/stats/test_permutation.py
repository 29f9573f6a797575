from collections import Counter

import numpy as np

from oncosieve.data.arrays import as_names
from oncosieve.stats.permutation import p_value, permuted_orders


def orders(units, count=3000, **roles):
    named = {role: as_names(column) for role, column in roles.items()}
    return permuted_orders(np.array(units), named, count, np.random.default_rng(1))


def test_free_samples_take_every_order_equally_often():
    counts = Counter(map(tuple, orders(range(4), 12_000)))
    assert len(counts) == 24
    assert 420 < min(counts.values()) < max(counts.values()) < 580


def test_outcomes_stay_in_their_matched_set_and_batch():
    pair, batch = "aaabbbcc", "xxyyyyxy"
    found = orders([0, 0, 0, 1, 1, 1, 2, 2], pair=pair, batch=batch)
    for column in map(as_names, (pair, batch)):
        assert (column[found] == column).all()
    assert len(set(map(tuple, found))) == 2 * 6


def test_patients_move_whole():
    patients = np.array([0, 1, 0, 2, 1, 3, 4])
    found = orders(patients, group=[*"abacb", "", ""])
    assert (np.sort(found) == np.arange(7)).all()
    assert (patients[found[:, [0, 1]]] == patients[found[:, [2, 4]]]).all()
    assert len(set(map(tuple, found))) == 2 * 2 * 2 * 6


def test_the_p_value_counts_ties_and_the_observed_labelling():
    assert p_value(0.7, np.array([0.5, 0.7, 0.9, 0.6])) == 3 / 5
    assert p_value(1.0, np.zeros(99)) == 0.01
