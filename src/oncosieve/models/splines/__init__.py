"""Adaptive splines, additive models and rules."""

from oncosieve.models.splines.adaptive import Hare, Mars, Polyclass
from oncosieve.models.splines.gam import Gam
from oncosieve.models.splines.rules import Logic, Prim

METHODS = (Mars, Polyclass, Hare, Gam, Logic, Prim)
