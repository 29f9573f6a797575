"""The tree grower: exact splits that most reduce the squared error of one or more targets.

With class indicators as targets that is the Gini criterion. A forest is flat arrays over its nodes. A node sends
values up to its threshold to `children[node]` and the rest to the node after that; a leaf has feature -1.
"""

import numpy as np

from oncosieve.core.jit import (
    Doubles1,
    Doubles2,
    Indices1,
    Indices2,
    Ints1,
    Longs1,
    Shorts2,
    Singles1,
    Singles2,
    Values,
    helper,
    kernel,
)
from oncosieve.core.network import LANES, most_comparisons, plan_network, sort_columns

# Gains this close count as tied, so that rounding never overrules the random order of features.
TIE = 1e-9


@helper
def _draw_features(pool: Indices1, first: int, last: int, state: np.uint64) -> np.uint64:
    """Carry a Fisher-Yates shuffle from `first` to `last`, on SplitMix64's stream."""
    for place in range(first, last):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = place + np.int64((bits >> np.uint64(32)) * np.uint64(len(pool) - place) >> np.uint64(32))
        pool[place], pool[other] = pool[other], pool[place]
    return state


@helper
def _best_cut(
    keys: Indices2,
    lane: int,
    size: int,
    table: Doubles2,
    total: float,
    least_leaf: float,
    best: float,
    sums: Doubles1,
) -> tuple[int, float]:
    """The last row left of the best cut in one sorted column, or -1 if none beats `best`; and the best gain.

    `table` holds each sample's weight and then its weighted, centred targets.
    """
    cut, left, running = -1, 0.0, 0.0
    outputs = len(sums)
    for output in range(outputs):
        sums[output] = 0.0
    for row in range(size - 1):
        slot = np.uint64(keys[row, lane] & 0xFFFF)
        left += table[slot, 0]
        if outputs == 1:
            running += table[slot, 1]
            spread = running * running
        else:
            spread = 0.0
            for output in range(outputs):
                sums[output] += table[slot, 1 + output]
                spread += sums[output] * sums[output]
        balance = left * (total - left)
        # Rarely true, so the division and the rules on ties and leaf size cost nothing.
        if spread > best * balance:  # noqa: SIM102
            if keys[row, lane] >> 16 != keys[row + 1, lane] >> 16 and min(left, total - left) >= least_leaf:
                cut, best = row, spread / balance * (1 + TIE)
    return cut, best


@helper
def _tabulate(
    targets: Doubles2, counts: Shorts2, tree: int, members: Indices1, table: Doubles2, means: Singles1
) -> tuple[float, float]:
    """Fill in a node's table and mean targets. Gives its weight and its sum of squares."""
    total, impurity = 0.0, 0.0
    for slot in range(len(members)):
        table[slot, 0] = counts[tree, members[slot]]
        total += table[slot, 0]
    for output in range(len(targets)):
        origin, mean = targets[output, members[0]], 0.0  # so that a pure node's sum of squares is exactly 0
        for slot in range(len(members)):
            mean += table[slot, 0] * (targets[output, members[slot]] - origin)
        mean = origin + mean / total
        means[output] = mean
        for slot in range(len(members)):
            deviation = targets[output, members[slot]] - mean
            table[slot, 1 + output] = table[slot, 0] * deviation
            impurity += table[slot, 0] * deviation * deviation
    return total, impurity


@kernel
def grow(
    values: Values,
    ranks: Shorts2,
    targets: Doubles2,
    counts: Shorts2,
    tries: int,
    least_leaf: float,
    seed: int,
    roots: Ints1,
    features: Ints1,
    thresholds: Singles1,
    children: Ints1,
    means: Singles2,
    importance: Doubles1,
) -> int:
    """Grow a tree on each row of `counts`, trying `tries` random features at a node. Gives the number of nodes."""
    outputs, samples = targets.shape
    pool = np.empty(len(values), np.uint32)
    for feature in range(len(pool)):
        pool[feature] = feature
    state = np.uint64(seed)
    order, spare = np.empty(samples, np.uint32), np.empty(samples, np.uint32)
    spans = np.empty((2 * samples, 2), np.int64)
    keys, pairs = np.zeros((samples, LANES), np.uint32), np.empty(most_comparisons(samples), np.uint32)
    table, sums = np.empty((samples, 1 + outputs)), np.empty(outputs)
    used = 0
    for tree in range(len(counts)):
        in_bag = 0
        for sample in range(samples):
            if counts[tree, sample]:
                order[in_bag] = sample
                in_bag += 1
        root = roots[tree] = used
        spans[0, 0], spans[0, 1] = 0, in_bag
        node, used = root - 1, used + 1
        while node + 1 < used:
            node += 1
            start, stop = spans[node - root, 0], spans[node - root, 1]
            members, size = order[start:stop], stop - start
            total, impurity = _tabulate(targets, counts, tree, members, table, means[node])
            features[node], thresholds[node], children[node] = -1, 0.0, 0
            if impurity == 0 or total < 2 * least_leaf:
                continue

            comparisons = plan_network(size, pairs)
            best, chosen, below, above = TIE * impurity / total, -1, 0, 0
            for first in range(0, tries, LANES):
                lanes = min(LANES, tries - first)
                state = _draw_features(pool, first, first + lanes, state)
                for lane in range(lanes):
                    feature = pool[first + lane]
                    for slot in range(size):
                        keys[slot, lane] = np.uint32(ranks[feature, members[slot]]) << 16 | slot
                sort_columns(keys, pairs, comparisons)
                for lane in range(lanes):
                    cut, best = _best_cut(keys, lane, size, table, total, least_leaf, best, sums)
                    if cut >= 0:
                        chosen = int(pool[first + lane])
                        below, above = (
                            members[keys[cut, lane] & 0xFFFF],
                            members[keys[cut + 1, lane] & 0xFFFF],
                        )
                if best * total >= impurity:  # both sides are pure: no feature can do better
                    break
            if chosen < 0:
                continue

            low, high = values[chosen, below], values[chosen, above]
            middle = np.float32((np.float64(low) + np.float64(high)) / 2)
            features[node], thresholds[node], children[node] = chosen, middle if middle < high else low, used
            importance[chosen] += best * total
            lefts, rights = 0, 0
            for sample in members:
                if ranks[chosen, sample] <= ranks[chosen, below]:
                    members[lefts] = sample
                    lefts += 1
                else:
                    spare[rights] = sample
                    rights += 1
            for slot in range(rights):
                members[lefts + slot] = spare[slot]
            spans[used - root, 0], spans[used - root, 1] = start, start + lefts
            spans[used + 1 - root, 0], spans[used + 1 - root, 1] = start + lefts, stop
            used += 2
    return used


@kernel
def sum_leaves(
    values: Values,
    roots: Ints1,
    features: Ints1,
    thresholds: Singles1,
    children: Ints1,
    means: Singles2,
    skip: Shorts2,
    sums: Doubles2,
    votes: Longs1,
) -> None:
    """Add up the leaves that each sample reaches, in the trees where `skip` is zero for it."""
    for tree in range(len(roots)):
        for sample in range(values.shape[1]):
            if skip[tree, sample]:
                continue
            node = np.int64(roots[tree])
            while features[node] >= 0:
                node = children[node] + (values[features[node], sample] > thresholds[node])
            votes[sample] += 1
            for output in range(len(sums)):
                sums[output, sample] += means[node, output]
