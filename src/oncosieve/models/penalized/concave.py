"""Penalties that ease off as a coefficient grows, so that strong features are hardly shrunk."""

from pydantic import Field

from oncosieve.core import families
from oncosieve.fitting.path import Shape
from oncosieve.models.learner import Batch, Sweep
from oncosieve.models.penalized.sweep import PathSweep, Selector
from oncosieve.settings import Real


class Scad(Selector):
    """The smoothly clipped absolute deviation: the lasso for small coefficients, no shrinkage for large ones."""

    method: str = "scad"
    gamma: Real = Field(default=3.7, gt=2)
    """Shrinkage ends at this multiple of the penalty. A large value gives the lasso."""

    def sweep(self, batch: Batch) -> Sweep:
        return PathSweep(self, batch, shape=Shape(families.SCAD, self.gamma))


class Mcp(Selector):
    """The minimax concave penalty: shrinkage fades from the moment a feature enters."""

    method: str = "mcp"
    gamma: Real = Field(default=3.0, gt=1)
    """Shrinkage ends at this multiple of the penalty. A large value gives the lasso."""

    def sweep(self, batch: Batch) -> Sweep:
        return PathSweep(self, batch, shape=Shape(families.MCP, self.gamma))
