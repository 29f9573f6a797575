"""What a forest's out-of-bag samples say about it. Only the model being locked pays for this."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Names, as_names, chunks
from oncosieve.data.classes import Classes
from oncosieve.data.outcome import Outcome
from oncosieve.fitting.forest import Bags, Targets
from oncosieve.fitting.proximity import clusters, outlyingness, proximities, scaling
from oncosieve.models.learner import Batch
from oncosieve.models.trees.categories import Variables, shared_out
from oncosieve.models.trees.dependence import evenly, leaders, partial_dependence
from oncosieve.models.trees.predictors import Forest

CURVE_POINTS, MOST_PLACED = 25, 1000


@dataclass(frozen=True, eq=False)
class Grown:
    rows: Ints
    forest: Forest
    bags: Bags
    targets: Targets


def errors(outcome: Outcome, scores: Floats, counts: Floats) -> dict[str, Any]:
    """The deviance; for classes, also how often the most probable one is wrong, overall and within each."""
    found: dict[str, Any] = {"deviance": outcome.deviance(scores, counts)}
    if isinstance(outcome, Classes):
        wrong = counts * (outcome.response.values(scores).argmax(axis=0) != outcome.codes)
        found["error"] = wrong.sum() / counts.sum()
        found["class_errors"] = (outcome.indicators @ wrong / np.maximum(outcome.indicators @ counts, 1)).tolist()
    return found


class OutOfBag:
    """Of a batch's first fit."""

    def __init__(self, grown: Grown, variables: Variables, batch: Batch) -> None:
        self._grown, self._forest, self._variables, self._seed = grown, grown.forest, variables, batch.seeds[0]
        training = self._training = np.flatnonzero(batch.weights[0])
        self._outcome, self._counts = batch.outcome.take(training), batch.weights[0, training]
        self._values, self._bags = variables.block.values[np.ix_(grown.rows, training)], grown.bags.take(training, 1)
        self._labels = self._outcome.labels if isinstance(self._outcome, Classes) else ()
        self._groups = self._outcome.strata if self._labels else np.zeros(len(training), np.int64)

    def _loss_terms(self) -> tuple[Floats, Floats]:
        """Nodes x terms and samples x terms, whose products are losses, up to a constant for each sample."""
        forest, outcome, targets = self._forest, self._outcome, self._grown.targets
        means = forest.means[:, : len(forest.prior)].astype(np.float64)
        if isinstance(outcome, Classes):  # the share of the leaf's vote that is wrong
            shares = means[:, : outcome.outputs] / means[:, -1:]
            return -(np.hstack([1 - shares, shares]) if outcome.kind == "binary" else shares), outcome.indicators.T
        observed = np.vstack([targets.totals, targets.masses])[:, self._training].T
        if outcome.kind == "continuous":
            return np.column_stack([-2 * means[:, 0], means[:, 0] ** 2]), observed
        means += forest.prior / 4  # a leaf without events must not rule them out
        rates = np.maximum(means[:, :-1] / np.maximum(means[:, -1:], 1e-12), 1e-12)
        return 2 * np.column_stack([-np.log(rates), rates.sum(axis=1)]), observed

    @cached_property
    def importances(self) -> Floats:
        """How much a tree's mean loss rises when a feature is shuffled: overall, and then within each class."""
        from oncosieve.core.leaves import shuffle_features

        forest, values, (costs, observed) = self._forest, self._values, self._loss_terms()
        turns = np.count_nonzero(self._bags == 0, axis=0)
        costs, observed = map(np.ascontiguousarray, (costs, observed * (self._counts / np.maximum(turns, 1))[:, None]))
        rises = np.zeros((max(len(self._labels), 1), len(values)))
        for part in chunks(len(forest.roots), values.shape[1]):
            shuffle_features(
                values, forest.roots[part], forest.features, forest.thresholds, forest.children, forest.subsets,
                forest.leaves(values, self._bags, part), (self._seed + part.start) % 2**32, costs, observed,
                self._groups, rises,
            )  # fmt: skip
        sizes = np.bincount(self._groups, self._counts * (turns > 0), len(rises))
        by_class = rises / np.maximum(sizes, 1)[:, None]
        return np.vstack([rises.sum(axis=0) / max(sizes.sum(), 1), *by_class[: len(self._labels)]])

    def with_importances(self) -> Forest:
        names = as_names(["permutation", *(f"permutation_{label}" for label in self._labels)])
        return replace(self._forest, column_names=names, columns=shared_out(self.importances, self._forest.heads))

    def _errors_by_trees(self) -> list[dict[str, Any]]:
        forest = self._forest
        sizes = np.unique(np.linspace(0, len(forest.roots), CURVE_POINTS + 1).round().astype(int)).tolist()
        running = forest.running_sums(self._values, [slice(*ends) for ends in pairwise(sizes)], self._bags)
        return [
            {"trees": size, **errors(self._outcome, forest.scores_of(sums), self._counts)}
            for size, (sums, _) in zip(sizes[1:], running, strict=True)
        ]

    def _map(self) -> dict[str, Any]:
        shown = evenly(np.arange(len(self._training)), MOST_PLACED)
        near = proximities(self._forest.leaves(self._values.take(shown, 1), self._bags.take(shown, 1)))
        return {
            "samples": self._training[shown].tolist(),
            "places": scaling(near).round(4).tolist(),
            "outlyingness": outlyingness(near, self._groups[shown]).round(2).tolist(),
            "clusters": clusters(near).tolist(),
        }

    def plain(self) -> dict[str, Any]:
        forest, rows, variables, overall = self._forest, self._grown.rows, self._variables, self.importances[0]
        return {
            "errors": self._errors_by_trees(),
            "importance": {variables.name(rows[each]): self.importances[:, each].tolist() for each in leaders(overall)},
            "dependence": partial_dependence(forest, rows, variables, self._training, overall),
            "map": self._map(),
        }


def proximity_table(details: dict[str, Any], samples: Names) -> dict[str, Any]:
    """A locked model knows its training samples only by number."""
    found = {key: np.array(column) for key, column in details["forest"]["map"].items()}
    first, second = found["places"]
    columns = {"cluster": found["clusters"], "outlyingness": found["outlyingness"]}
    return {"sample": samples[found["samples"]], **columns, "coordinate_1": first, "coordinate_2": second}
