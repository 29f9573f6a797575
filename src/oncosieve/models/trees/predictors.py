"""The forms in which ensembles are stored."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Matrix, Names
from oncosieve.fitting.forest import Trees
from oncosieve.models.learner import Predictor
from oncosieve.models.trees.categories import coded
from oncosieve.models.trees.targets import in_order_of, link


@dataclass(frozen=True, eq=False)
class Ensemble(Trees, Predictor):
    weight_name = "mean decrease in impurity"
    heads: Ints
    offsets: Floats
    importance: Floats

    def weights(self) -> Floats:
        return self.importance[None]


@dataclass(frozen=True, eq=False)
class Boosted(Ensemble):
    """Leaves add up to the score."""

    kind = "boosted_trees"

    def scores(self, values: Matrix) -> Floats:
        return self.sums(coded(values, self.heads))[0] + self.offsets[:, None]


@dataclass(frozen=True, eq=False)
class Forest(Ensemble):
    """The mean of the leaves' totals over the mean of their masses is a probability, a value or a rate."""

    kind = "forest"
    family: Ints
    prior: Floats
    """The training samples' totals and mass. They count as one more tree, so that no probability or rate is 0."""
    horizons: Floats
    column_names: Names
    columns: Floats

    def scores(self, values: Matrix) -> Floats:
        return self.scores_of(self.sums(coded(values, self.heads))[0])

    def scores_of(self, sums: Floats) -> Floats:
        sums = sums[: len(self.prior)] + self.prior[:, None]
        return link(self.family.item(), sums, sums[-1], self.offsets)

    def curves(self, values: Matrix, horizons: tuple[float, ...]) -> Floats | None:
        sums, votes = self.sums(coded(values, self.heads))
        return in_order_of(horizons, self.horizons, sums[len(self.prior) :] / votes)

    def feature_columns(self) -> dict[str, Floats]:
        return dict(zip(self.column_names, np.asarray(self.columns), strict=True))
