"""The exact test of Hardy-Weinberg proportions (Wigginton, Cutler and Abecasis 2005)."""

import numpy as np

from oncosieve.core.jit import Doubles1, Longs1, kernel


@kernel
def hardy_weinberg(called: Longs1, minor: Longs1, heterozygous: Longs1, out: Doubles1) -> None:
    """Given the number of minor alleles, the chance of a count of heterozygotes no likelier than the one seen."""
    chances = np.empty(minor.max() // 2 + 1)  # by the number of minor homozygotes
    for snp in range(len(out)):
        samples, alleles = called[snp], minor[snp]
        most = alleles // 2
        # From near the mode outwards, so that nothing overflows.
        start = min(most, alleles * alleles // max(4 * samples, 1))
        chances[start] = 1.0
        for rare in range(start, most):
            mixed, common = alleles - 2 * rare, samples - alleles + rare
            chances[rare + 1] = chances[rare] * (mixed * (mixed - 1.0) / (4.0 * (rare + 1) * (common + 1)))
        for rare in range(start, 0, -1):
            mixed, common = alleles - 2 * rare, samples - alleles + rare
            chances[rare - 1] = chances[rare] * (4.0 * rare * common / ((mixed + 1.0) * (mixed + 2)))
        seen, tail, total = chances[(alleles - heterozygous[snp]) // 2] * (1 + 1e-9), 0.0, 0.0
        for rare in range(most + 1):
            total += chances[rare]
            tail += chances[rare] if chances[rare] <= seen else 0.0
        out[snp] = tail / total
