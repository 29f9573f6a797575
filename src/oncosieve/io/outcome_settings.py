"""The config's `outcome` block."""

from typing import Literal, Self

from pydantic import model_validator

from oncosieve.settings import Settings, Text, Texts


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
