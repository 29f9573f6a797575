"""Trees and their ensembles."""

from oncosieve.models.trees.boosting import AdaBoost, GradientBoosting
from oncosieve.models.trees.cart import Cart
from oncosieve.models.trees.random_forest import Bagging, RandomForest

METHODS = (Cart, Bagging, RandomForest, AdaBoost, GradientBoosting)
