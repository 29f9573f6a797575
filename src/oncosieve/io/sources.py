"""The parts of the config that say where a cohort is and what its sheet's columns mean."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from oncosieve.data.block import Assay
from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.settings import Settings, Text, Texts


def by_layer(given: Any) -> Any:
    """A study with one table of features need not name its layer."""
    return given if isinstance(given, dict) else {ONLY_LAYER: given}


class OutcomeSettings(Settings):
    type: Literal["binary", "multiclass"]
    column: Text
    positive: Texts = ()
    """For a binary outcome: the class, or classes, whose probability is the score."""
    negative: Texts = ()
    """Needed only to merge several classes into the negative one."""

    @model_validator(mode="after")
    def _positive_goes_with_binary(self) -> Self:
        if self.type == "binary" and not self.positive:
            raise ValueError("a binary outcome needs `positive`: the class whose probability is the score.")
        if self.type != "binary" and (self.positive or self.negative):
            raise ValueError("`positive` and `negative` belong to `type: binary`. Remove them, or change the type.")
        return self


class Columns(Settings):
    group: Text | None = None
    """The patient. A patient's samples stay in one fold and count once."""
    pair: Text | None = None
    """The matched set, which also stays in one fold."""


class CohortSource(Settings):
    features: Annotated[dict[str, Text], BeforeValidator(by_layer)]
    samples: Text
    where: dict[Text, Texts] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Keep the sheet's rows that have one of the given values in each of these columns."""
    id: Text | None = None
    """The sheet's column of sample ids. By default, the first."""
    labels: dict[Text, Text] = {}  # noqa: RUF012
    """From this sheet's names for the classes to the study's."""

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([self.samples, *self.features.values()]))


class Ingest(Settings):
    """All that reading one cohort depends on."""

    source: CohortSource
    outcome: OutcomeSettings
    columns: Columns
    assay: dict[str, Assay]
