import numpy as np

from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.fitting.design import Design
from oncosieve.fitting.likelihood import Likelihood
from oncosieve.models.learner import Batch
from oncosieve.models.registry import parse_learner
from tests.studies import block_of, simulated

ALONE = np.zeros(1, np.int64)


def sweep_of(settings, values, outcome, covariates=0, weights=None, **annotation):
    """One fit. The first few features are covariates."""
    weights = np.ones(values.shape[1]) if weights is None else weights
    free, units = np.arange(len(values)) < covariates, np.arange(len(weights))
    batch = Batch(block_of(values, annotation=annotation), free, outcome, units, weights[None], [0])
    return parse_learner(settings).sweep(batch)


def at(sweep, level, features):
    """Outputs x all features' coefficients, the scores and the predictor."""
    scores = sweep.advance(level, ALONE)[0].copy()
    rows, predictor = sweep.freeze(0)()
    coefficients = np.zeros((len(scores), features))
    coefficients[:, rows] = predictor.weights()
    return coefficients, scores, predictor


def fitted(settings, values, outcome, *others, **annotation):
    sweep = sweep_of(settings, values, outcome, *others, **annotation)
    return at(sweep, sweep.branches(0)[0].start, len(values))


def problem(kind, samples, features, seed=0, covariates=2):
    """A design with uneven weights, some of them zero."""
    cohort = simulated(kind, samples, features, signal=0.7, seed=seed)
    weights = np.random.default_rng(seed).choice([0.0, 1, 1, 1, 2], samples)
    values = cohort.blocks[ONLY_LAYER].values[::-1]
    return Design(values, np.arange(features) < covariates, Likelihood(cohort.outcome, weights))
