"""The parts of the config that say where a cohort is and what its sheet's columns mean."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from oncosieve.data.block import Assay
from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.io.outcome_settings import OutcomeSettings
from oncosieve.settings import Name, Settings, Text, Texts


def by_layer(given: Any) -> Any:
    """A study with one table of features need not name its layer."""
    return given if isinstance(given, dict) else {ONLY_LAYER: given}


class Columns(Settings):
    group: Text | None = None
    """The patient. A patient's samples stay in one fold and count once."""
    pair: Text | None = None
    """The matched set, which also stays in one fold."""
    site: Text | None = None
    """The hospital or study."""
    batch: Text | None = None
    """The plate, run or day of the assay."""
    covariates: Texts = ()
    """Clinical columns that enter every model beside the features, unpenalized."""
    categorical: Texts = ()
    """Covariates whose numbers are only labels."""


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


class Inputs(Settings):
    """The top-level keys of the config that say how to read any cohort."""

    assay: Annotated[dict[Name, Assay], BeforeValidator(by_layer)]
    columns: Columns = Field(default_factory=Columns)


class Ingest(Inputs):
    """All that reading one cohort depends on."""

    source: CohortSource
    outcome: OutcomeSettings
