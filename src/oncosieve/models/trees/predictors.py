"""The forms in which trees are stored."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Matrix
from oncosieve.fitting.forest import Trees
from oncosieve.models.learner import Predictor


def logits(shares: Floats) -> Floats:
    return np.log(shares / (1 - shares) if len(shares) == 1 else shares)


@dataclass(frozen=True, eq=False)
class Forest(Trees, Predictor):
    """Mean leaves are probabilities: of the positive class, or of each of several."""

    kind = "forest"
    weight_name = "mean decrease in impurity"
    prior: Floats
    importance: Floats

    def scores(self, values: Matrix) -> Floats:
        return logits(self.average(values, self.prior))

    def weights(self) -> Floats:
        return self.importance[None]
