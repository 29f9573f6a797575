"""Random groups that are alike in their covariates."""

import numpy as np

from oncosieve.data.arrays import Floats, Ints

TRIALS = 24  # swaps tried for each two groups in a round
PATIENCE = 25  # rounds without a gain
ALIKE = 0.005  # standard deviations between a group's mean and the target, within which there is nothing to gain


def deal(terms: Floats, sizes: Ints | list[int], random: np.random.Generator, resemble: Floats | None = None) -> Ints:
    """A group for each row of `terms`, which are standardised: a random deal, then random swaps that improve it.

    Every group is made like the whole. With `resemble`, the last group is what is left when the others have that mean.
    """
    counts = np.asarray(sizes)
    order, starts, filled = random.permutation(len(terms)), counts.cumsum() - counts, np.flatnonzero(counts)
    groups = np.repeat(np.arange(len(counts)), counts)
    if terms.size and len(filled) > 1:
        centred = terms - (terms.mean(axis=0) if resemble is None else resemble)
        weights, sums = 1 / np.maximum(counts, 1), np.zeros((len(counts), terms.shape[1]))
        weights[-1] *= resemble is None
        np.add.at(sums, groups, centred[order])
        idle, half = 0, len(filled) // 2
        for _ in range(400 + counts.max()):
            if idle > PATIENCE or np.abs(sums * weights[:, None]).max() < ALIKE:
                break
            pairs = random.permutation(filled)[: 2 * half].reshape(2, half)
            places = starts[pairs, None] + random.integers(counts[pairs, None], size=(2, half, TRIALS))
            moved = centred[order[places[1]]] - centred[order[places[0]]]
            first, second = weights[pairs, None]
            pull = 2 * (first * sums[pairs[0]] - second * sums[pairs[1]])
            changes = ((pull[:, None] + (first + second)[:, None] * moved) * moved).sum(axis=2)
            better = np.flatnonzero(changes.min(axis=1) < -1e-9)
            best = changes.argmin(axis=1)[better]
            order[places[:, better, best]] = order[places[::-1, better, best]]
            sums[pairs[0, better]] += moved[better, best]
            sums[pairs[1, better]] -= moved[better, best]
            idle = 0 if len(better) else idle + 1
    return groups[np.argsort(order)]


def means_by(groups: Ints, terms: Floats) -> Floats:
    """Groups are numbered from 0, with none empty."""
    counts = np.bincount(groups)
    sums = np.zeros((len(counts), terms.shape[1]))
    np.add.at(sums, groups, terms)
    return sums / counts[:, None]


def by_kind(kinds: Ints) -> list[tuple[Ints, Ints]]:
    """Each distinct row, with the places that have it. The largest come first."""
    distinct, codes = np.unique(kinds, axis=0, return_inverse=True)
    return [
        (distinct[kind], np.flatnonzero(codes == kind)) for kind in np.argsort(-distinct.sum(axis=1), kind="stable")
    ]


def class_counts(groups: Ints, classes: Ints) -> Ints:
    """For each group, its controls and its cases."""
    return np.bincount(2 * groups + classes, minlength=2 * groups.max() + 2).reshape(-1, 2)
