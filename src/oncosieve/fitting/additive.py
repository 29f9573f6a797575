"""Additive models of cubic B-splines, with a penalty on each curve's bends (Eilers and Marx 1996) or with none."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.fitting.likelihood import Likelihood
from oncosieve.fitting.newton import Mode, in_every_output, prior_precision, standardised

LEAST_DISTINCT = 5
"""A feature with fewer distinct values, such as a genotype, enters as a straight line."""
LONGEST_STEP = 2.5
"""In a log penalty, each round. The score is flat at both ends, where a longer step would get stuck."""
SETTLED = 0.002
MOST_ROUNDS, TESTED_BENDS = 8, 3


def b_splines(knots: Floats, x: Floats) -> Floats:
    """Splines x samples. Beyond the training range they go on as straight lines."""
    from scipy.interpolate import BSpline

    splines, inside = BSpline.construct_fast(knots, np.eye(len(knots) - 4), 3), np.clip(x, knots[3], knots[-4])
    return np.asarray(splines(inside).T + splines(inside, 1).T * (x - inside))


@dataclass(frozen=True, eq=False)
class Smooth:
    """One feature's columns: its standardised line and then orthonormal bends, the gentlest first."""

    knots: Floats
    to_columns: Floats
    """Columns x splines."""
    roughness: Floats
    """Of each column."""

    def columns(self, x: Floats) -> Floats:
        return self.to_columns @ b_splines(self.knots, x)


def make_smooth(x: Floats, weights: Floats, inner: int, evenly: bool) -> Smooth:
    distinct = np.unique(x)
    low, high = distinct[[0, -1]]
    if evenly:
        margin = (high - low) / 1000
        knots = low - margin + (high - low + 2 * margin) * np.arange(-3, inner + 5) / (inner + 1)
    else:
        knots = np.pad(np.quantile(distinct, np.linspace(0, 1, inner + 2)), 3, "edge")
    # With these as its coefficients, a spline is x itself. The penalty is on departures from such a line.
    sites = np.convolve(knots[1:-1], np.ones(3) / 3, "valid")
    _, [centre], [inverse_scale] = standardised(x[None], weights)
    line = (sites - centre) * inverse_scale
    if len(distinct) < LEAST_DISTINCT:
        return Smooth(knots, line[None], np.zeros(1))
    splines, shares = b_splines(knots, x), weights / weights.sum()
    bends = np.linalg.pinv(np.diff(np.diff(np.eye(len(sites)), axis=0) / np.diff(line)[:, None], axis=0)).T
    straight = np.array([np.ones(len(sites)), line])
    bends -= (bends @ splines * shares) @ (straight @ splines).T @ straight
    axes, sizes, _ = np.linalg.svd(bends @ splines * np.sqrt(shares), full_matrices=False)
    seen = sizes > 1e-5 * sizes[0]
    roughness = np.append(0, (sizes[0] / sizes[seen]) ** 2)
    return Smooth(knots, np.vstack([line, (axes[:, seen] / sizes[seen]).T @ bends]), roughness)


class AdditiveFit:
    """Each feature has one smoothing parameter, which all outputs share."""

    def __init__(self, values: Floats, smooths: list[Smooth], likelihood: Likelihood, prior_sd: float) -> None:
        self.smooths, self._likelihood, self._outputs = smooths, likelihood, likelihood.outcome.outputs
        self._samples = float(likelihood.weights.sum())
        parts = [smooth.columns(x) for smooth, x in zip(smooths, values, strict=True)]
        self._columns = np.vstack([np.ones(values.shape[1]), *parts])
        self.owners: Ints = np.repeat(np.arange(-1, len(smooths)), [1, *map(len, parts)])
        self._roughness = np.concatenate([[0], *(smooth.roughness for smooth in smooths)])
        self._prior: Floats = prior_precision(likelihood, prior_sd) * (self.owners >= 0).astype(np.float64)
        self._precisions = self._prior

    def fit(self, inflation: float | None) -> None:
        """Without a penalty if `inflation` is None. Otherwise the smoothness and the fit are updated in turn."""
        logs, start = np.full(len(self.smooths), np.log(self._samples) - 4), None
        for rounds_left in range(MOST_ROUNDS, -1, -1):
            if inflation is not None:
                self._precisions = self._prior + np.append(0, np.exp(logs))[self.owners + 1] * self._roughness
            self.mode = mode = in_every_output(self._likelihood, self._columns, self._precisions, start)
            unit = np.sqrt(2 * mode.loss / self._samples) if self._likelihood.is_quadratic else 1.0
            settled = start is not None and abs(mode.coefficients - start).max() <= SETTLED * unit
            if inflation is None or settled or not rounds_left or not self._roughness.any():
                return
            logs, start = self._least_score(mode, logs, inflation), mode.coefficients

    def _least_score(self, mode: Mode, logs: Floats, inflation: float) -> Floats:
        """Minimise GCV or, where the variance is known, its counterpart UBRE, on the quadratic about `mode`."""
        from scipy.optimize import minimize

        owners, roughness = (each.repeat(self._outputs) for each in (self.owners + 1, self._roughness))
        information, pull = mode.information, mode.precisions * mode.coefficients
        floor, target = mode.precisions - (self._precisions - self._prior).repeat(self._outputs), pull.copy()
        target += information @ mode.coefficients

        def score(logs: Floats) -> tuple[float, Floats]:
            penalties = np.append(0, np.exp(logs))[owners] * roughness
            inverse = np.linalg.inv(information + np.diag(total := floor + penalties))
            coefficients = inverse @ target
            moved = coefficients - mode.coefficients
            deviance = max(float(2 * mode.loss - 2 * pull @ moved + moved @ information @ moved), 1e-300)
            degrees = len(total) - inverse.diagonal() @ total
            slopes = penalties * np.array([
                2 * coefficients * (inverse @ (total * coefficients)), inverse**2 @ total - inverse.diagonal(),
            ])  # fmt: skip
            value, rates = deviance + 2 * inflation * degrees, np.array([1, 2 * inflation])
            if self._likelihood.is_quadratic:  # continued as a line where GCV has no samples to spare
                spare = self._samples - inflation * degrees
                value = self._samples * (np.log(deviance) - 2 * (np.log(spare) if spare > 1 else spare - 1))
                rates = self._samples * np.array([1 / deviance, 2 * inflation / max(spare, 1)])
            return value, np.bincount(owners, rates @ slopes)[1:].astype(np.float64)

        bounds = np.add.outer(logs, [-LONGEST_STEP, LONGEST_STEP])
        return np.asarray(minimize(score, logs, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 5e-3}).x)

    @property
    def coefficients(self) -> Floats:
        """Columns x outputs."""
        return self.mode.coefficients.reshape(-1, self._outputs)

    @property
    def degrees(self) -> Floats:
        """Effective degrees of freedom, by column."""
        return np.asarray(
            (1 - self.mode.covariance.diagonal() * self.mode.precisions).reshape(-1, self._outputs).sum(1)
        )

    def band(self, feature: int, x: Floats) -> tuple[Floats, Floats]:
        """A curve and its posterior standard error, each outputs x points."""
        own, columns = self.owners == feature, self.smooths[feature].columns(x)
        covariance = self.mode.covariance.reshape(2 * self.coefficients.shape)[own][:, :, own]
        variances = np.einsum("ix,iojo,jx->ox", columns, covariance, columns)
        if self._likelihood.is_shift_invariant:  # the classes' mean is fixed at 0, which only the prior says
            variances -= np.einsum("ix,ij,jx->x", columns, covariance.mean(axis=(1, 3)), columns)
        if self._likelihood.is_quadratic:
            variances *= 2 * self.mode.loss / max(self._samples - self.degrees.sum(), 1e-9)
        return self.coefficients[own].T @ columns, np.sqrt(np.maximum(variances, 0))

    def nonlinearity(self, feature: int) -> float | None:
        """The p-value of a likelihood ratio or F test against a straight line.

        Testing the fitted curve would ignore that its smoothness was chosen. A penalized feature is therefore tested
        on its few gentlest bends, unpenalized, while the others keep their penalties.
        """
        from scipy.special import chdtrc, fdtrc

        bends = np.flatnonzero(self.owners == feature)[1:]
        tested = bends if self._precisions is self._prior else bends[:TESTED_BENDS]
        precisions = np.where(self.owners == feature, self._prior, self._precisions)
        kept = (np.delete(np.arange(len(self.owners)), dropped) for dropped in (bends, bends[len(tested) :]))
        straight, bent = (in_every_output(self._likelihood, self._columns[rows], precisions[rows]) for rows in kept)
        gain = max(2 * (straight.objective - bent.objective), 0)
        spare = self._samples - np.trace(bent.covariance @ bent.information)
        if not len(tested) or spare < 1:
            return None
        if self._likelihood.is_quadratic:
            return float(fdtrc(len(tested), spare, gain / len(tested) / max(2 * bent.loss / spare, 1e-300)))
        if self._likelihood.outcome.kind == "count":  # more spread than Poisson's would pass for bends
            pearson = np.sum(bent.residuals[0] ** 2 / np.maximum(bent.curvature.blocks[0, 0], 1e-300))
            gain /= max(pearson / spare, 1)
        return float(chdtrc(len(tested) * (self._outputs - self._likelihood.is_shift_invariant), gain))
