"""What is to be predicted. Solvers, trees and resampling ask the outcome, and never test its type."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from oncosieve.core import families
from oncosieve.data.arrays import Floats, Ints, as_names
from oncosieve.data.labels import folded
from oncosieve.data.prediction import OutcomeKind, Response
from oncosieve.errors import InputError, listed


class Outcome(ABC):
    """Scores are outputs x samples, on the scale of the outcome's link."""

    kind: OutcomeKind
    metrics: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def family(self) -> int:
        """Names the loss, gradient and curvature in `core.losses`."""

    @property
    @abstractmethod
    def targets(self) -> Floats:
        """The outcome as the kernels read it, outputs x samples."""

    @property
    @abstractmethod
    def regressors(self) -> Floats:
        """The outcome as terms of a linear model for a feature, terms x samples."""

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """Groups of samples that folds should share evenly."""

    @property
    @abstractmethod
    def strata_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def response(self) -> Response: ...

    @abstractmethod
    def link(self, means: Floats) -> Floats:
        """The scores whose predictions are these means of the targets."""

    @abstractmethod
    def take(self, samples: Ints) -> "Outcome": ...

    @abstractmethod
    def as_seen_by(self, response: Response, origin: str) -> "Outcome":
        """The same outcome in a model's coding."""

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The observed outcome, to write beside predictions."""

    @abstractmethod
    def plain(self) -> dict[str, Any]:
        """As JSON, for `outcome_from_plain`."""

    def null_scores(self, weights: Floats) -> Floats:
        """The best constant score of each output."""
        return self.link((self.targets @ weights / weights.sum())[:, None])[:, 0]

    def held_out_deviance(self, scores: Floats, fits: Ints, held_out: Floats) -> Floats:
        """For each row of `held_out`, the deviance of those samples under `scores[fits[row]]`."""
        from oncosieve.core.losses import losses

        totals = np.empty(len(fits))
        losses(self.family, self.targets, scores, fits, held_out, totals)
        return 2 * totals


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """A binary or multiclass outcome."""

    kind: OutcomeKind
    labels: tuple[str, ...]
    codes: Ints
    metrics = ("auc", "error", "balanced_error", "brier", "deviance")

    @property
    def family(self) -> int:
        return families.BINOMIAL if self.kind == "binary" else families.MULTINOMIAL

    @cached_property
    def indicators(self) -> Floats:
        return np.equal.outer(np.arange(len(self.labels)), self.codes).astype(np.float64)

    @property
    def targets(self) -> Floats:
        return self.indicators[1:] if self.kind == "binary" else self.indicators

    @property
    def regressors(self) -> Floats:
        return self.indicators[1:]

    @property
    def strata(self) -> Ints:
        return self.codes

    @property
    def strata_names(self) -> tuple[str, ...]:
        return self.labels

    @property
    def response(self) -> Response:
        return Response(self.kind, self.labels)

    def link(self, means: Floats) -> Floats:
        return np.log(means / (1 - means)) if self.kind == "binary" else np.log(means)

    def take(self, samples: Ints) -> "Classes":
        return Classes(self.kind, self.labels, self.codes[samples])

    def as_seen_by(self, response: Response, origin: str) -> "Classes":
        known = {folded(label): code for code, label in enumerate(response.labels)}
        present = [self.labels[code] for code in np.unique(self.codes)]
        if unknown := [label for label in present if folded(label) not in known]:
            raise InputError(
                f"{origin} has the class {listed(unknown)}, but the discovery cohort has only "
                f"{listed(response.labels)}. Translate it with this cohort's `labels`, or leave it out with `where`."
            )
        recoded = np.array([known.get(folded(label), -1) for label in self.labels])
        return Classes(self.kind, response.labels, recoded[self.codes])

    def columns(self) -> dict[str, Any]:
        return {"observed": as_names(self.labels)[self.codes]}

    def plain(self) -> dict[str, Any]:
        return {"kind": self.kind, "labels": self.labels, "codes": self.codes.tolist()}


def outcome_from_plain(plain: dict[str, Any]) -> Outcome:
    return Classes(plain["kind"], tuple(plain["labels"]), np.array(plain["codes"], np.int64))
