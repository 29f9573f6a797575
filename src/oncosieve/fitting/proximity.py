"""How near samples are in a forest's eyes, and what that shows."""

import numpy as np

from oncosieve.data.arrays import Floats, Ints

MOST_CLUSTERS = 6


def proximities(leaves: Ints) -> Floats:
    """Of the trees that place both samples, the share that put them in one leaf. A leaf of -1 is no place."""
    together, placed = np.zeros((leaves.shape[1],) * 2, np.int32), (leaves >= 0).astype(np.float32)
    for row in leaves.astype(np.int32):
        together += row[:, None] == np.where(row < 0, -2, row)
    near = together / np.maximum(placed.T @ placed, 1)
    np.fill_diagonal(near, 1)
    return np.asarray(near)


def scaling(near: Floats) -> Floats:
    """Classical multidimensional scaling with 1 - proximity as the squared distance: two rows of coordinates."""
    centred = near - near.mean(axis=0) - near.mean(axis=1)[:, None] + near.mean()
    sizes, vectors = np.linalg.eigh(centred / 2)
    places = (vectors * np.sqrt(np.maximum(sizes, 0))).T[:-3:-1]
    return np.asarray(places * np.where(places[:, :1] < 0, -1, 1))


def outlyingness(near: Floats, groups: Ints) -> Floats:
    """Breiman's measure: the inverse sum of squared proximities within one's group, in robust SDs from its median."""
    found = np.zeros(len(groups))
    for group in np.unique(groups):
        own = groups == group
        raw = 1 / (near[np.ix_(own, own)] ** 2).sum(axis=1)
        excess = raw - np.median(raw)
        found[own] = excess / (1.4826 * np.median(np.abs(excess)) or np.inf)
    return found


def clusters(near: Floats) -> Ints:
    """Ward's clusters, numbered from 1, cut where the heights of successive merges differ most."""
    from scipy.cluster.hierarchy import fcluster, linkage

    merges = linkage(np.sqrt(1 - near[np.triu_indices(len(near), 1)]), "ward")
    drops = -np.diff(merges[::-1, 2][:MOST_CLUSTERS], append=0)[: MOST_CLUSTERS - 1]
    return np.asarray(fcluster(merges, 2 + drops.argmax(), "maxclust"), np.int64)
