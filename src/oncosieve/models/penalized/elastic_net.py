"""The lasso and the elastic net."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from oncosieve.models.learner import Batch, Sweep
from oncosieve.models.penalized.sweep import Branch, PathSweep, Selector
from oncosieve.settings import Real, as_list

Mixings = Annotated[tuple[Annotated[Real, Field(ge=0.01, le=1)], ...], Field(min_length=1, max_length=20)]


class Lasso(Selector):
    """L1-penalized regression: a short list of features."""

    method: str = "lasso"

    def sweep(self, batch: Batch) -> Sweep:
        return PathSweep(self, batch)


class ElasticNet(Selector):
    """A mix of L1 and L2 penalties, which keeps correlated features together."""

    method: str = "elastic_net"
    mixing: Annotated[Mixings, BeforeValidator(as_list)] = (0.9, 0.5, 0.1)
    """glmnet's alpha: the L1 share of the penalty. One value, or several to tune among."""

    def sweep(self, batch: Batch) -> Sweep:
        mixings = sorted(set(self.mixing), reverse=True)
        return PathSweep(self, batch, [Branch({"mixing": each}, each) for each in mixings])
