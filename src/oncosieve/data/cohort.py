"""Samples, their outcome and their measurements."""

from dataclasses import dataclass, field

from oncosieve.data.arrays import Ints, Names
from oncosieve.data.block import Block
from oncosieve.data.outcome import Outcome

ONLY_LAYER = "features"
"""The block's name in a study with one table of features."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples and features are sorted by id, so that the order in the user's files changes nothing."""

    samples: Names
    outcome: Outcome
    units: Ints
    """Numbers the independent units from 0: samples of one patient or one matched set share a number."""
    blocks: dict[str, Block]
    roles: dict[str, Names] = field(default_factory=dict)
    """The sheet's columns that the config gives a role, such as `group`."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """The ids of samples that take no part, by reason."""
    origin: str = "the sample sheet"
