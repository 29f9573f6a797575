"""The screen of a whole cohort, and the ranking that `top` repeats inside every resample."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints, Matrix, chunks
from oncosieve.data.block import Block
from oncosieve.data.outcome import Outcome
from oncosieve.data.survival import Survival
from oncosieve.screen.cox import fit_cox
from oncosieve.screen.moderated import LinearModel, fit_moderated
from oncosieve.settings import Real, Settings
from oncosieve.stats.multiplicity import benjamini_hochberg


class ScreenSettings(Settings):
    test: Literal["moderated_t", "moderated_f", "cox"] | None = None
    """By default `cox` for survival; otherwise moderated t, or F for several classes."""
    fdr: Real = Field(default=0.05, gt=0, lt=1)
    """The false discovery rate at which the report counts discoveries."""
    permutations: Literal[0] = 0


def strengths(values: Matrix, outcome: Outcome, weights: Floats) -> list[Floats]:
    """For each row of `weights`, how strongly each feature goes with the outcome."""
    intercept = np.ones((1, values.shape[1]))
    models = [LinearModel(outcome.regressors(row), intercept, row) for row in weights]
    return [fit.f_statistics for fit in fit_moderated(values, models)]


@dataclass(frozen=True, eq=False)
class Observations:
    """Samples regrouped so that none of a patient's are counted as independent."""

    cells: Ints
    """For each sample, the observation it is averaged into: one for each unit and outcome."""
    first_samples: Ints
    weights: Floats
    nuisance: Floats
    paired: bool

    @classmethod
    def of(cls, outcome: Outcome, units: Ints) -> "Observations":
        values = (np.unique(column, return_inverse=True)[1] for column in outcome.columns().values())
        keys, first_samples, cells = np.unique(
            np.stack([units, *values], axis=1), axis=0, return_index=True, return_inverse=True
        )
        unit, stratum = units[first_samples], outcome.strata[first_samples]
        spanning = np.bincount(unit)[unit] > 1
        if spanning.mean() >= 0.5:
            return cls(cells, first_samples, np.ones(len(keys)), np.equal.outer(np.unique(unit), unit) * 1.0, True)
        # Too few pairs to rest on: a unit with several classes gives only its rarest.
        by_rarity = np.lexsort((np.bincount(stratum)[stratum], unit))
        weights = np.zeros(len(keys))
        weights[by_rarity[np.unique(unit[by_rarity], return_index=True)[1]]] = 1
        return cls(cells, first_samples, weights, np.ones((1, len(keys))), False)

    def averaged(self, values: Matrix) -> Matrix:
        if np.array_equal(self.cells, np.arange(len(self.cells))):
            return values
        order, sizes = np.argsort(self.cells, kind="stable"), np.bincount(self.cells)
        means = np.empty((len(values), len(sizes)), np.float32)
        for rows in chunks(*values.shape):
            part = values[rows].take(order, axis=1).astype(np.float64)
            means[rows] = np.add.reduceat(part, np.cumsum(sizes) - sizes, axis=1) / sizes
        return means


def screen_features(block: Block, outcome: Outcome, units: Ints) -> dict[str, Any]:
    """The columns of the screen's table, strongest feature first."""
    observations = Observations.of(outcome, units)
    values, outcome = observations.averaged(block.values), outcome.take(observations.first_samples)
    if isinstance(outcome, Survival):
        effects, errors, statistics, p_values = _cox(values, outcome, observations)
    else:
        effects, errors, statistics, p_values = _moderated(values, outcome, observations)
    columns = {
        "feature": block.features,
        "effect": effects,
        "se": errors,
        "statistic": statistics,
        "p_value": p_values,
        "q_value": benjamini_hochberg(p_values),
        **{name: column for name, column in block.annotation.items() if name != "row"},
    }
    order = np.argsort(-np.abs(statistics), kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _cox(values: Matrix, outcome: Survival, observations: Observations) -> tuple[Floats, ...]:
    from scipy.special import ndtr

    strata = observations.nuisance.argmax(axis=0)
    slopes, errors = fit_cox(values, outcome, np.flatnonzero(observations.weights), strata)
    return slopes, errors, slopes / errors, 2 * ndtr(-np.abs(slopes / errors))


def _moderated(values: Matrix, outcome: Outcome, observations: Observations) -> tuple[Floats, ...]:
    from scipy.special import fdtrc

    terms = outcome.regressors(observations.weights)
    model = LinearModel(terms, observations.nuisance, observations.weights)
    [fit] = fit_moderated(values, [model])
    if len(terms) == 1:
        effects, unscaled = fit.coefficients[0], model.unscaled_covariance[0, 0]
        statistics = np.sign(effects) * np.sqrt(fit.f_statistics)
    else:  # the widest gap between class means, which are relative to the first class
        means, covariance = np.pad(fit.coefficients, ((1, 0), (0, 0))), np.pad(model.unscaled_covariance, (1, 0))
        high, low = means.argmax(axis=0), means.argmin(axis=0)
        effects, statistics = np.ptp(means, axis=0), fit.f_statistics
        unscaled = covariance[high, high] + covariance[low, low] - 2 * covariance[high, low]
    return effects, np.sqrt(unscaled * fit.variances), statistics, fdtrc(model.tested_df, fit.df, fit.f_statistics)
