"""Permutations that respect how a study was put together."""

from collections.abc import Mapping

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Names, numbered

BLOCKING_ROLES = ("pair", "batch")


def permuted_orders(units: Ints, roles: Mapping[str, Names], count: int, random: np.random.Generator) -> Ints:
    """`count` x samples. In each permutation, sample i takes the outcome of sample `order[i]`.

    No outcome leaves its matched set or its batch. Whole patients change places, among those with as many samples in
    each set and batch, and a patient's own samples are shuffled. Drawing in several calls gives the same orders.
    """
    blocks = np.zeros(len(units), np.int64)
    for role in BLOCKING_ROLES:
        if role in roles:
            blocks = numbered(blocks * len(units) + numbered(roles[role]))
    patients = np.arange(len(units)) if "pair" in roles else units
    if "group" in roles:  # a sample without a patient's id is a patient of its own
        patients = np.where(roles["group"] == "", -1 - np.arange(len(units)), numbered(roles["group"]))
    patients = numbered(patients)
    by_patient = np.lexsort((blocks, patients))
    layouts: dict[bytes, int] = {}
    own_blocks = np.split(blocks[by_patient], np.bincount(patients).cumsum()[:-1])
    peers = np.array([layouts.setdefault(own.tobytes(), len(layouts)) for own in own_blocks])[patients]

    places, orders = np.lexsort((blocks, patients, peers)), np.empty((count, len(units)), np.int64)
    for order in orders:
        order[places] = np.lexsort((random.random(len(units)), blocks, random.permutation(len(units))[patients], peers))
    return orders


def p_value(observed: float, permuted: Floats) -> float:
    """For a large statistic. The observed labelling counts as a permutation, and so does one without a statistic."""
    if np.isnan(observed):
        return np.nan
    return float((1 + np.sum(~(permuted < observed - 1e-9))) / (1 + len(permuted)))
