"""The form in which every linear model is stored."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Matrix, chunks
from oncosieve.models.learner import Predictor


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    kind = "linear"
    weight_name = "coefficient"
    coefficients: Floats
    intercepts: Floats
    sds: Floats

    def scores(self, values: Matrix) -> Floats:
        scores = np.repeat(self.intercepts[:, None], values.shape[1], axis=1)
        for rows in chunks(*values.shape):
            scores += self.coefficients[:, rows] @ values[rows]
        return scores

    def weights(self) -> Floats:
        return self.coefficients

    def influence(self) -> Floats:
        return super().influence() * self.sds
