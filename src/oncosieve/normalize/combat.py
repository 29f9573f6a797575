"""ComBat (Johnson, Li and Rabinovic 2007), stored as a line for each feature and batch."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask, Names, as_names, chunks
from oncosieve.data.block import Block
from oncosieve.data.labels import folded
from oncosieve.errors import InputError, listed
from oncosieve.normalize.step import FittedStep, Step
from oncosieve.stats.moments import observed_moments, row_moments

LEAST_TO_RECENTRE = 10
LEAST_FEATURES = 3


class Combat(Step):
    """Remove each batch's shift and spread, shrunk across features, as sva does without a model matrix."""

    name = "combat"
    mean_only: bool = False
    """Leave the spreads alone. A batch of one sample forces this, as in sva."""
    new_batches: Literal["unadjusted", "recenter"] = "unadjusted"
    """`recenter` moves a batch that training never saw by its own mean, and so gives up single-sample scoring."""

    def fit(self, block: Block, counts: Ints) -> FittedStep:
        if block.batches is None:
            raise InputError("The `combat` step under `normalize` needs batches. Name their column as `columns.batch`.")
        labels = _labels(block)
        batches = np.unique(labels[counts > 0])
        members = [np.flatnonzero((labels == batch) & (counts > 0)) for batch in batches]
        sizes = np.array([counts[each].sum() for each in members])
        found = np.empty((3, len(batches), len(block.features)))
        for rows in chunks(len(block.features), 1, cells=1024):
            for batch, columns in enumerate(members):
                found[:, batch, rows] = observed_moments(block.values[rows].take(columns, axis=1), counts[columns])
        observed, means, squares = found
        single = squares.max(axis=1) == 0  # also a sample that a bootstrap drew twice
        usable = np.where(single[:, None], observed, squares)
        adjusted = (usable.min(axis=0) > 0) & (squares.max(axis=0) > 0)
        mean_only = self.mean_only or bool(single.any())

        centre, variance = row_moments(block.values, counts)
        slopes, intercepts = np.ones(means.shape[::-1], np.float32), np.zeros(means.shape[::-1], np.float32)
        if len(batches) > 1:
            if adjusted.sum() < LEAST_FEATURES:
                raise InputError(
                    f"{block.origin}: `combat` needs {LEAST_FEATURES} features that vary within every batch, and "
                    f"finds {adjusted.sum()}. Merge the smallest batches, or put `impute` before it."
                )
            grand = (sizes @ means)[adjusted] / sizes.sum()
            # sva divides by n - 1 if the table has any gap, and otherwise by n.
            has_gaps = bool((observed < sizes[:, None]).any())
            pooled = np.sqrt(squares.sum(axis=0)[adjusted] / (observed.sum(axis=0)[adjusted] - has_gaps))
            for batch in range(len(batches)):
                seen, mean, square = found[:, batch, adjusted]
                shift, spread = _shrunk(seen, (mean - grand) / pooled, square / pooled**2, mean_only)
                slopes[adjusted, batch] = 1 / spread
                intercepts[adjusted, batch] = grand - (grand + shift * pooled) / spread
        learned = {"slopes": slopes, "intercepts": intercepts, "adjusted": adjusted}
        learned |= {"mean": centre.astype(np.float32), "sd": np.sqrt(variance).astype(np.float32)}
        return FittedStep(self, block.features, learned, {"batches": batches, "single": single})

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        place_of = {batch: place for place, batch in enumerate(fitted.overall["batches"])}
        places = np.array([place_of.get(label, -1) for label in _labels(block)], np.int64)
        values = block.scratch()
        for rows in chunks(len(values), values.shape[1], cells=1 << 16):
            part = values[rows]
            for key, combine, neutral in (("slopes", np.multiply, 1), ("intercepts", np.add, 0)):
                table = fitted.per_feature[key][rows]
                combine(part, np.hstack([table, np.full_like(table[:, :1], neutral)]).take(places, axis=1), out=part)
        for _, members in _new_batches(fitted, block):
            if self._recentres(members):
                shifts = np.nan_to_num(_shifts(fitted, block, members)).astype(np.float32)
                np.subtract(values, shifts[:, None], out=values, where=members)
        return block.with_values(values)

    def _recentres(self, members: Mask) -> bool:
        return self.new_batches == "recenter" and members.sum() >= LEAST_TO_RECENTRE

    def remarks(self, fitted: FittedStep, block: Block) -> list[str]:
        remarks = []
        if self.new_batches == "recenter":
            remarks.append(
                "Re-centring new batches gives up single-sample scoring: a sample's score then depends on the others "
                "in its batch, and on their mix of outcomes."
            )
        if not self.mean_only and len(single := fitted.overall["batches"][fitted.overall["single"]]):
            remarks.append(
                f"The training batch {listed(single)} has one sample, so ComBat adjusts only the means, and those "
                "only in part. Merge it with another batch for a full adjustment."
            )
        if len(constant := fitted.features[~fitted.per_feature["adjusted"]]):
            remarks.append(
                f"ComBat leaves alone features that do not vary within a training batch: {listed(constant)}."
            )
        if block.batches is None:
            remarks.append("These samples name no batch, so none is adjusted for.")
        for label, members in _new_batches(fitted, block):
            spreads = fitted.per_feature["sd"]
            shifts = np.abs(_shifts(fitted, block, members)) / np.where(spreads > 0, spreads, np.nan)
            remarks.append(
                f"Training never saw the batch {label!r} ({members.sum():,} samples), which "
                + ("was re-centred on its own mean." if self._recentres(members) else "gets no batch adjustment.")
            )
            if len(shifts := shifts[~np.isnan(shifts)]):
                remarks[-1] += f" Its median feature lay {np.median(shifts):.2f} SD from the training mean."
        return remarks


def _labels(block: Block) -> Names:
    return np.full(len(block.samples), None) if block.batches is None else as_names(map(folded, block.batches))


def _new_batches(fitted: FittedStep, block: Block) -> Iterator[tuple[str, Mask]]:
    if block.batches is not None:
        labels = _labels(block)
        for label in sorted(set(labels) - set(fitted.overall["batches"])):
            yield block.batches[labels == label][0], labels == label


def _shifts(fitted: FittedStep, block: Block, members: Mask) -> Floats:
    return np.asarray(row_moments(block.values, members.astype(np.int64))[0] - fitted.per_feature["mean"])


def _shrunk(observed: Floats, shifts: Floats, squares: Floats, mean_only: bool) -> tuple[Floats, Floats | float]:
    """One batch's posterior shifts and spreads, under normal and inverse gamma priors fitted by moments."""
    centre, between = shifts.mean(), shifts.var(ddof=1)
    if mean_only:  # sva shrinks as if the batch had one sample
        return (between * shifts + centre) / (between + 1), 1.0
    variances = squares / (observed - 1)
    shape = 2 + variances.mean() ** 2 / max(variances.var(ddof=1), 1e-30)
    scale = variances.mean() * (shape - 1)
    for _ in range(100):
        shrunk = (between * observed * shifts + variances * centre) / (between * observed + variances)
        before = variances
        variances = ((squares + observed * (shifts - shrunk) ** 2) / 2 + scale) / (observed / 2 + shape - 1)
        if np.abs(variances / before - 1).max() < 1e-6:
            break
    return shrunk, np.sqrt(variances)
