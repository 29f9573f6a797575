"""Penalized regression."""

from oncosieve.models.penalized.elastic_net import ElasticNet, Lasso
from oncosieve.models.penalized.ridge import Ridge

METHODS = (Lasso, ElasticNet, Ridge)
