"""The keys of the config's `risk` block that concern the choice of a model and its use."""

from typing import Literal

from oncosieve.models.decision import Aim
from oncosieve.settings import Name

COVARIATES_ONLY, FEATURES_ONLY = "covariates_only", "features_only"


class DecisionSettings(Aim):
    primary: Name | None = None
    """A model named in advance, which the verdict quotes whatever the others score."""
    regressogram: Literal["regular", "adaptive"] = "regular"
    """Whether the bins in which the leading markers are drawn have equal widths, or follow the data."""
