"""What is to be predicted. Solvers, trees and resampling ask the outcome, and never test its type."""

from abc import ABC, abstractmethod
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.prediction import OutcomeKind, Response


class Outcome(ABC):
    """Subclasses are dataclasses whose arrays run over the samples.

    Scores are outputs x samples, on the scale of the outcome's link. Anything learned takes `weights`, and reads
    nothing from a sample of weight zero.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kind: OutcomeKind

    @property
    @abstractmethod
    def family(self) -> int:
        """Names the loss, gradient and curvature in `core.losses`."""

    @property
    @abstractmethod
    def loss_data(self) -> Floats:
        """The outcome as `core.losses` reads it."""

    @property
    def outputs(self) -> int:
        return 1

    @property
    @abstractmethod
    def metrics(self) -> tuple[str, ...]:
        """The first is the one that the verdict rests on."""

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """Groups of samples that folds should share evenly."""

    @property
    @abstractmethod
    def strata_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def response(self) -> Response:
        """The response before anything is learned: enough to read a Prediction's rows."""

    def fit_response(self, scores: Floats, weights: Floats) -> Response:
        """The response of a model that gives its training samples these scores."""
        return self.response

    @abstractmethod
    def null_scores(self, weights: Floats) -> Floats:
        """The best constant score of each output."""

    @abstractmethod
    def regressors(self, weights: Floats) -> Floats:
        """The outcome as terms of a linear model for a feature, terms x samples."""

    def spread(self, weights: Floats) -> float:
        """The scale of the gradients, against which penalties and tolerances are measured."""
        return 1.0

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The observed outcome, to write beside predictions."""

    def as_seen_by(self, response: Response, origin: str) -> Self:
        """The same outcome in a model's terms."""
        return self

    def deviance(self, scores: Floats, weights: Floats) -> float:
        """Per unit of weight."""
        from oncosieve.core.losses import total_loss

        return 2 * total_loss(self.family, self.loss_data, weights, np.ascontiguousarray(scores)) / weights.sum()  # type: ignore[no-any-return]

    def derivatives(self, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Minus the gradient of the weighted loss in each score, and the curvature."""
        from oncosieve.core.losses import all_derivatives

        residuals, curvatures = np.empty((2, *scores.shape))
        all_derivatives(self.family, self.loss_data, weights, np.ascontiguousarray(scores), residuals, curvatures)
        return residuals, curvatures

    def _arrays(self) -> dict[str, Any]:
        return {each.name: array for each in fields(self) if isinstance(array := getattr(self, each.name), np.ndarray)}

    def take(self, samples: Ints) -> Self:
        return replace(self, **{name: array[samples] for name, array in self._arrays().items()})

    def plain(self) -> dict[str, Any]:
        """As JSON, for `outcome_from_plain`."""
        arrays = self._arrays()
        others = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in arrays}
        return {**others, "arrays": {name: array.tolist() for name, array in arrays.items()}}
