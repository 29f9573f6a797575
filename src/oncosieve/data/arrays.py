"""Array types, and the chunking that keeps temporaries small."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]  # features x samples, each feature contiguous
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Names = NDArray[np.object_]  # of str: a fixed-width type would pad every name to the longest

CHUNK_CELLS = 1 << 18


def as_names(texts: Iterable[str]) -> Names:
    return np.fromiter(texts, dtype=object)


def numbered(*columns: NDArray[Any]) -> Ints:
    """A number for each distinct row, in the rows' sorted order."""
    codes = [np.unique(column, return_inverse=True)[1] for column in columns]
    return codes[0] if len(codes) == 1 else np.unique(np.stack(codes, axis=1), axis=0, return_inverse=True)[1]


def chunks(length: int, width: int, cells: int = CHUNK_CELLS) -> Iterator[slice]:
    """Slices of `length` rows of `width` cells, each small enough to stay in the processor's cache."""
    step = max(1, cells // max(width, 1))
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))
