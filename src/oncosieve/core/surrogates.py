"""Cuts on other features that best imitate a split."""

import numpy as np

from oncosieve.core.jit import Doubles1, Longs1, Longs2, Shorts2, kernel

LEAST_SIDE = 2


@kernel
def best_imitations(ranks: Shorts2, members: Longs1, signs: Doubles1, agreements: Doubles1, cuts: Longs2) -> None:
    """`signs` are the members' weights, negative for those that go left. A gap never agrees.

    For each feature, fills in the most weight that a cut sends the same way; and the samples on either side of that
    cut, with whether the higher values go left.
    """
    gap = 2 * ranks.shape[1] - 1
    sums, sizes, examples = np.zeros(gap + 1), np.zeros(gap + 1, np.int64), np.zeros(gap + 1, np.int64)
    for feature in range(len(ranks)):
        weight, total, present = 0.0, 0.0, 0
        for slot in range(len(members)):
            rank = ranks[feature, members[slot]]
            if rank != gap:
                sums[rank], sizes[rank], examples[rank] = sums[rank] + signs[slot], sizes[rank] + 1, members[slot]
                weight, total, present = weight + abs(signs[slot]), total + signs[slot], present + 1
        best, seen, lead, before = -weight, 0, total, 0
        for rank in range(gap):
            if sizes[rank]:
                if abs(lead) > best and LEAST_SIDE <= seen <= present - LEAST_SIDE:
                    best, cuts[feature, 0], cuts[feature, 1] = abs(lead), before, examples[rank]
                    cuts[feature, 2] = lead < 0
                seen, lead, before = seen + sizes[rank], lead - 2 * sums[rank], examples[rank]
                sums[rank], sizes[rank] = 0.0, 0
        agreements[feature] = (weight + best) / 2
