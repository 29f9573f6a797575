"""Binary and multiclass outcomes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oncosieve.core import families
from oncosieve.data.arrays import Floats, Ints, as_names
from oncosieve.data.labels import folded
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import OutcomeKind, Response
from oncosieve.errors import InputError, listed


@dataclass(frozen=True)
class ClassResponse(Response):
    """Scores are the log-odds, or one logit for each class.

    A prediction's rows are the classes' probabilities. A model adds its call, since each fit has its own rule.
    """

    threshold: float = 0.5
    """A binary outcome is called positive above this probability."""
    costs: tuple[tuple[float, ...], ...] = ()
    """Among several classes: true class x called class. Without them, the most probable class is called."""
    shift: float | None = None
    """What turns the log-odds among the training samples into those at the population's prevalence."""

    def values(self, scores: Floats) -> Floats:
        logits = np.vstack([np.zeros_like(scores), scores]) if self.kind == "binary" else scores
        odds = np.exp(logits - logits.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    def decided(self, values: Floats) -> Floats:
        return np.vstack([values, self._call(values)])

    def _call(self, probabilities: Floats) -> Ints:
        # Rounded, so that an exact tie goes to the first class on every machine.
        if self.kind == "binary":
            return np.asarray((probabilities[1] - self.threshold).round(12) > 0, np.int64)
        expected = np.array(self.costs).T @ probabilities / np.max(self.costs) if self.costs else -probabilities
        return np.asarray(expected.round(12).argmin(axis=0))

    def predicted(self, values: Floats) -> Ints:
        """Bare probabilities are called by this response's own rule."""
        return values[-1].astype(np.int64) if len(values) > len(self.labels) else self._call(values)

    def score(self, values: Floats) -> Floats:
        """The probability of the positive class; among several, of the predicted one."""
        return np.asarray(
            values[1] if self.kind == "binary" else values[self.predicted(values), np.arange(values.shape[1])]
        )

    def columns(self, values: Floats) -> dict[str, Any]:
        columns = {"predicted": as_names(self.labels)[self.predicted(values)]}
        columns |= {f"p_{label}": row for label, row in zip(self.labels, values, strict=False)}
        return columns if self.shift is None else columns | {"population_risk": shifted(values[1], self.shift)}


def shifted(probabilities: Floats, log_odds: float) -> Floats:
    raised = probabilities * np.exp(log_odds)
    return np.asarray(raised / (raised + (1 - probabilities)))


def population_shift(outcome: "Classes", weights: Floats, prevalence: float | None) -> float | None:
    """Sampling by class moves everyone's log-odds by the same amount. This moves them back."""
    if prevalence is None:
        return None
    return float(np.log(prevalence / (1 - prevalence)) - outcome.null_scores(weights)[0])


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    kind: OutcomeKind
    labels: tuple[str, ...]
    codes: Ints

    @property
    def family(self) -> int:
        return families.BINOMIAL if self.kind == "binary" else families.MULTINOMIAL

    @cached_property
    def indicators(self) -> Floats:
        return np.equal.outer(np.arange(len(self.labels)), self.codes).astype(np.float64)

    @property
    def loss_data(self) -> Floats:
        """One indicator for each output."""
        return self.indicators[-self.outputs :]

    @property
    def outputs(self) -> int:
        return 1 if self.kind == "binary" else len(self.labels)

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("auc", "error", "balanced_error", "brier", "deviance")

    @property
    def strata(self) -> Ints:
        return self.codes

    @property
    def strata_names(self) -> tuple[str, ...]:
        return self.labels

    @property
    def response(self) -> ClassResponse:
        return ClassResponse(self.kind, self.labels)

    def null_scores(self, weights: Floats) -> Floats:
        # A bootstrap draw can miss a rare class altogether.
        logs = np.log(np.maximum(self.indicators @ weights / weights.sum(), 1e-9))
        return np.asarray(logs[1:] - logs[0] if self.kind == "binary" else logs)

    def regressors(self, weights: Floats) -> Floats:
        return self.indicators[1:]

    def columns(self) -> dict[str, Any]:
        return {"observed": as_names(self.labels)[self.codes]}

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
