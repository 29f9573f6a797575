"""The keys of the config's `risk` block that concern the choice of a model and its use."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from oncosieve.settings import Name, Real, Settings, Text


class DecisionSettings(Settings):
    primary: Name | None = None
    """A model named in advance, which the verdict quotes whatever the others score."""
    costs: dict[Text, dict[Text, Annotated[Real, Field(ge=0)]]] | None = None
    """True class -> called class -> cost. Unless given, a right call costs 0 and a wrong one 1."""
    sensitivity: Real | None = Field(default=None, gt=0, le=1)
    """Lock the highest threshold that calls this share of the positive class."""
    specificity: Real | None = Field(default=None, gt=0, le=1)
    """Lock the lowest threshold that clears this share of the negative class."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        given = [key for key in ("costs", "sensitivity", "specificity") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` would each set the threshold. Keep one.")
        return self
