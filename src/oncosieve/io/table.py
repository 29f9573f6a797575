"""What every format of features offers."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from oncosieve.data.arrays import Ints
from oncosieve.data.block import Block


@dataclass(frozen=True)
class Request:
    """What is wanted of a table. Without samples or features, all of them."""

    samples: frozenset[str] | None = None
    features: frozenset[str] | None = None
    listed: frozenset[str] = frozenset()
    """Every id in the sample sheet, wanted or not."""
    features_in: str | None = None
    feature_id: str | None = None
    ignore: tuple[str, ...] = ()


class FeatureTable(Protocol):
    path: str
    notes: list[str]
    features: list[str]
    """The ids of all its features, wanted or not. Known after `read`."""

    def samples(self, quickly: bool = False) -> list[str] | None:
        """The ids of all its samples. `quickly` gives None in place of a pass over a large file."""

    def read(self) -> Block:
        """The wanted samples and features that it has, in its own order, repeats included."""


def wanted_places(names: Iterable[str], wanted: Set[str] | None) -> Ints:
    return np.flatnonzero([wanted is None or name in wanted for name in names])
