"""Principal components of genotypes, as in Price et al. (2006)."""

import numpy as np

from oncosieve.data.arrays import Floats, chunks
from oncosieve.errors import InputError
from oncosieve.screen.layers import Layer

MOST_SNPS, MOST_VALUES, LEAST_SNPS = 30_000, 100_000_000, 500


def ancestry_components(layer: Layer, samples: int, count: int) -> Floats:
    """Components x samples, from standardised SNPs that are spread evenly over the layer."""
    from scipy.sparse.linalg import svds

    places = np.linspace(0, layer.size - 1, min(layer.size, MOST_SNPS, MOST_VALUES // samples)).astype(np.int64)
    values, filled = np.empty((len(places), samples), np.float32), 0
    for block in layer.pieces(places):
        for rows in chunks(*block.values.shape):
            seen = ~np.isnan(part := block.values[rows])
            means = np.nansum(part, axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
            part = np.where(seen, part - means, 0)
            values[filled : filled + len(part)] = part / np.maximum(part.std(axis=1, keepdims=True), 1e-6)
            filled += len(part)
    if filled < LEAST_SNPS or 4 * count > samples:
        raise InputError(
            f"`screen.ancestry: {count}` needs {LEAST_SNPS} SNPs and {4 * count} samples, and there are {filled:,} and "
            f"{samples:,}. With fewer, the components absorb the effects. Name the ancestry in `screen.adjust_for`."
        )
    start = np.random.default_rng(0).standard_normal(min(filled, samples)).astype(np.float32)
    # The noise components are nearly tied, and any mixture of them adjusts as well.
    components = svds(values[:filled], count, tol=0.05, v0=start, return_singular_vectors="vh")[2]
    return np.asarray(components[::-1], np.float64)
