"""What a model says about samples."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from oncosieve.data.arrays import Floats, Ints, as_names

OutcomeKind = Literal["binary", "multiclass"]


@dataclass(frozen=True)
class Response:
    """The part of an outcome that a model keeps: how its scores become predictions."""

    kind: OutcomeKind
    labels: tuple[str, ...]
    """For a binary outcome, the negative class and then the positive."""

    def predict(self, scores: Floats) -> "Prediction":
        """From outputs x samples on the scale of the link: log-odds, or one logit for each class."""
        logits = np.vstack([np.zeros_like(scores), scores]) if self.kind == "binary" else scores
        odds = np.exp(logits - logits.max(axis=0))
        return Prediction(self, odds / odds.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Prediction:
    response: Response
    values: Floats
    """Class probabilities, classes x samples."""

    @property
    def predicted(self) -> Ints:
        # Rounded, so that an exact tie goes to the first class on every machine.
        return np.asarray(self.values.round(12).argmax(axis=0))

    @property
    def score(self) -> Floats:
        """The probability of the positive class; among several, of the predicted one."""
        return np.asarray(self.values[1] if self.response.kind == "binary" else self.values.max(axis=0))

    def columns(self) -> dict[str, Any]:
        labels = self.response.labels
        return {
            "score": self.score,
            "predicted": as_names(labels)[self.predicted],
            **{f"p_{label}": row for label, row in zip(labels, self.values, strict=True)},
        }
