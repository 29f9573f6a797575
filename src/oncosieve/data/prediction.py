"""What a model says about samples."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from oncosieve.data.arrays import Floats, Ints

OutcomeKind = Literal["binary", "multiclass", "continuous", "count", "survival"]


@dataclass(frozen=True)
class Response(ABC):
    """The part of an outcome that a model keeps: how its scores become predictions.

    Fields are numbers, text and tuples of them, which the locked file stores as JSON.
    """

    kind: OutcomeKind
    labels: tuple[str, ...]
    """The classes, for a binary outcome the negative and then the positive; or the causes of an event."""

    @abstractmethod
    def values(self, scores: Floats) -> Floats:
        """The rows of a Prediction, from outputs x samples on the scale of the link."""

    def decided(self, values: Floats) -> Floats:
        """With any further row that only the fitted model can supply."""
        return values

    def score(self, values: Floats) -> Floats:
        return np.asarray(values[0])

    def columns(self, values: Floats) -> dict[str, Any]:
        """What follows `score` wherever predictions are written."""
        return {}


@dataclass(frozen=True, eq=False)
class Prediction:
    response: Response
    values: Floats
    """A column for each sample. The response says what the rows are."""
    bounds: Floats | None = None
    """The lower and upper ends of a 95% interval for each score, where the model has one."""

    @property
    def score(self) -> Floats:
        return self.response.score(self.values)

    def take(self, samples: Ints) -> "Prediction":
        return Prediction(
            self.response, self.values[:, samples], None if self.bounds is None else self.bounds[:, samples]
        )

    def columns(self) -> dict[str, Any]:
        columns = {"score": self.score, **self.response.columns(self.values)}
        if self.bounds is not None and not np.isnan(self.bounds).all():
            columns |= {"lower": self.bounds[0], "upper": self.bounds[1]}
        return columns
