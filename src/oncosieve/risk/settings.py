"""The config's `risk` block."""

from typing import Literal

from pydantic import Field

from oncosieve.risk.decision_settings import DecisionSettings
from oncosieve.settings import Whole

SELECTED, BASELINE = "selected", "baseline"


class RiskSettings(DecisionSettings):
    folds: Whole = Field(default=10, ge=2, le=100)
    """Fewer are used when even the largest class has fewer patients."""
    repeats: Whole = Field(default=5, ge=1, le=1000)
    estimators: tuple[Literal["cv"], ...] = Field(default=("cv",), min_length=1)
    permutations: Literal[0] = 0
