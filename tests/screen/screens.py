import numpy as np

from oncosieve.screen.design import Design
from oncosieve.screen.layers import in_memory
from oncosieve.screen.screening import Screen, ranked
from oncosieve.screen.settings import Method


def screen_of(cohort, test, covariates=None):
    """A cohort's screen, and its tests with the strongest first."""
    block = cohort.blocks["features"]
    layer = in_memory("features", Method(test=test, variance="constant"), (), block, block)
    screen = Screen(Design.of(cohort, covariates), [layer])
    [tests] = screen.test(layer, np.arange(layer.size))
    return screen, ranked(tests, test)
