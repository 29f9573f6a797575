"""Normalizing a whole cohort, for the screen and the report. Models never read this: they refit their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from oncosieve.data.cohort import Cohort
from oncosieve.normalize.chain import Chain
from oncosieve.normalize.step import Step


def normalize_cohort(cohort: Cohort, chains: Mapping[str, Sequence[Step]]) -> Cohort:
    everyone = np.ones(len(cohort.samples), np.int64)
    blocks = {
        layer: Chain(steps, cohort.blocks[layer]).fit(everyone, for_new_samples=False)[1]
        for layer, steps in chains.items()
    }
    return replace(cohort, blocks=blocks)
