"""Penalized regression."""

from oncosieve.models.penalized.bridge import Bridge
from oncosieve.models.penalized.concave import Mcp, Scad
from oncosieve.models.penalized.elastic_net import ElasticNet, Lasso
from oncosieve.models.penalized.reweighted import AdaptiveLasso, Garrote
from oncosieve.models.penalized.ridge import Ridge

METHODS = (Lasso, ElasticNet, Ridge, AdaptiveLasso, Garrote, Scad, Mcp, Bridge)
