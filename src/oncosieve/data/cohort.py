"""Samples, their outcome and their measurements."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from oncosieve.data.arrays import Ints, Names, as_names
from oncosieve.data.block import Block
from oncosieve.data.outcome import Outcome

ONLY_LAYER = "features"
"""The block's name in a study with one table of features."""
COVARIATES = "covariates"
"""The block of clinical columns."""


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
    notes: dict[str, Any] = field(default_factory=dict)
    """What reading and quality control found, as JSON, for the report."""


def qualified(features: Mapping[str, Names]) -> Names:
    """All layers' features in one list, as `layer:feature` unless the layer is a study's only table of features."""
    if list(features) == [ONLY_LAYER]:
        return features[ONLY_LAYER]
    return as_names(
        name if layer == ONLY_LAYER else f"{layer}:{name}" for layer, names in features.items() for name in names
    )
