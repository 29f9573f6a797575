"""Trees and their ensembles."""

from oncosieve.models.trees.random_forest import RandomForest

METHODS = (RandomForest,)
