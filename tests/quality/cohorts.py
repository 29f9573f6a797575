from dataclasses import replace

import numpy as np

from oncosieve.data.arrays import as_names
from tests.studies import classes_of, cohort_of


def noise(samples, seed, features=120):
    return np.random.default_rng(seed).standard_normal((features, samples))


def named(values, prefix="d", origin=None, codes=None, **roles):
    """A cohort of alternating classes, with the ids `<prefix>00` and so on."""
    cohort = cohort_of(values, classes_of(np.arange(values.shape[1]) % 2 if codes is None else codes))
    samples = as_names(f"{prefix}{i:02}" for i in range(values.shape[1]))
    blocks = {key: replace(block, samples=samples, origin=origin or prefix) for key, block in cohort.blocks.items()}
    return replace(cohort, samples=samples, blocks=blocks, roles={key: as_names(each) for key, each in roles.items()})
