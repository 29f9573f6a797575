"""Unpenalized and stepwise regression, projections, and the paths that need a solver of their own."""

from oncosieve.models.regression.glm import Glm
from oncosieve.models.regression.paths import Dantzig, FusedLasso, Lars
from oncosieve.models.regression.projections import Pcr, Pls
from oncosieve.models.regression.selection import BestSubset, Stepwise

METHODS = (Glm, Stepwise, BestSubset, Lars, Dantzig, FusedLasso, Pcr, Pls)
