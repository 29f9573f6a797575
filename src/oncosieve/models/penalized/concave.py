"""Penalties that ease off as a coefficient grows, so that strong features are hardly shrunk."""

from typing import ClassVar

from pydantic import Field

from oncosieve.core import families
from oncosieve.fitting.path import Shape
from oncosieve.models.learner import Batch, Sweep
from oncosieve.models.penalized.sweep import Branch, PathSweep, Selector
from oncosieve.settings import Real

# Other likelihoods flatten as the fit improves, and at the usual gamma a few features then separate the samples.
WIDENINGS = (1, 4, 16)


class _Concave(Selector):
    gamma: Real | None = None
    usual: ClassVar[Shape]

    def sweep(self, batch: Batch) -> Sweep:
        widenings = (1,) if batch.outcome.family == families.GAUSSIAN else WIDENINGS
        gammas = [self.gamma] if self.gamma else [self.usual.bend * each for each in widenings]
        return PathSweep(self, batch, [Branch({"gamma": each}, shape=Shape(self.usual.code, each)) for each in gammas])


class Scad(_Concave):
    """The smoothly clipped absolute deviation: the lasso for small coefficients, no shrinkage for large ones."""

    method: str = "scad"
    gamma: Real | None = Field(default=None, gt=2)
    """Shrinkage ends at this multiple of the penalty. By default 3.7 for a continuous outcome, and otherwise tuned."""
    usual = Shape(families.SCAD, 3.7)


class Mcp(_Concave):
    """The minimax concave penalty: shrinkage fades from the moment a feature enters."""

    method: str = "mcp"
    gamma: Real | None = Field(default=None, gt=1)
    """Shrinkage ends at this multiple of the penalty. By default 3 for a continuous outcome, and otherwise tuned."""
    usual = Shape(families.MCP, 3.0)
