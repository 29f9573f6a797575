"""Which features are neighbours."""

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask
from oncosieve.data.block import Block


def neighbours(block: Block, wanted: Mask) -> tuple[Ints, Floats]:
    """The wanted rows in order, and for each gap around them, 1 if it lies within one chromosome of one layer.

    The order is by position, or else by row in the user's table, or else that of the matrix.
    """
    import pandas as pd

    rows, blank = np.flatnonzero(wanted), np.full(len(wanted), "", object)
    layers, chromosomes = (pd.factorize(block.annotation.get(name, blank)[rows])[0] for name in ("layer", "chromosome"))
    positions, places = (
        pd.to_numeric(block.annotation.get(name, blank)[rows], errors="coerce") for name in ("position", "row")
    )
    order = np.lexsort((places, positions, chromosomes, layers))
    links = np.zeros(len(rows) + 1)
    links[1:-1] = (np.diff(layers[order]) == 0) & (np.diff(chromosomes[order]) == 0)
    return rows[order], links
