"""Read counts: dropping the low ones, and logarithms that allow for each library's size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from oncosieve.data.arrays import Floats, Ints, Mask, Matrix, chunks
from oncosieve.data.block import Block
from oncosieve.errors import InputError, listed
from oncosieve.normalize.step import FittedStep, Step, blank
from oncosieve.settings import Real
from oncosieve.stats.moments import count_reaching, row_medians

RATIO_TRIM, LEVEL_TRIM = 0.3, 0.05


class CountFilter(Step):
    """Keep the features that reach a count in enough training samples, as edgeR's `filterByExpr` does."""

    name = "count_filter"
    min_count: Real = Field(default=10, gt=0)
    """In a library of the median size, and in proportion in the others."""
    share: Real = Field(default=0.1, gt=0, le=1)
    """Of the samples. The outcome is not read, so keep this below the share of the smallest class."""

    def fit(self, block: Block, counts: Ints) -> FittedStep:
        totals, counts = block.once(_totals), _with_reads(block, counts)
        reaching = count_reaching(block.values, counts, self.min_count * totals / np.median(np.repeat(totals, counts)))
        return FittedStep(self, block.features).filtering(reaching / counts.sum() >= self.share, block)


class LogCpm(Step):
    """log2 counts per million of the effective library size, as edgeR's `cpm` gives after `calcNormFactors`."""

    name = "log_cpm"
    featurewise = False
    library: Literal["tmm", "median_of_ratios", "total"] = "tmm"
    prior_count: Real = Field(default=2, gt=0)
    """Added in a library of the mean size, and in proportion in the others."""

    def fit(self, block: Block, counts: Ints) -> FittedStep:
        totals, counts, learned = block.once(_totals), _with_reads(block, counts), {}
        if self.library != "total":
            learned["reference"] = (_typical_sample if self.library == "tmm" else _geometric_means)(block, counts)
        sizes = np.repeat(self._sizes(block, learned), counts)
        scale = np.exp(np.mean(np.log(np.repeat(totals, counts) / sizes)))  # the factors multiply to one
        overall = {"scale": np.array(scale), "prior": np.array(self.prior_count / (scale * sizes.mean()))}
        return FittedStep(self, block.features, learned, overall)

    def apply(self, fitted: FittedStep, block: Block) -> Block:
        prior, sizes = float(fitted.overall["prior"]), fitted.overall["scale"] * self._sizes(block, fitted.per_feature)
        million = 1e6 / (1 + 2 * prior)
        values, factors = block.scratch(), (million / sizes).astype(np.float32)
        for rows in chunks(len(values), values.shape[1], cells=1 << 15):
            part = values[rows]
            part *= factors
            part += million * prior
            np.log(part, out=part)
            part *= np.float32(1 / np.log(2))
        return block.with_values(values)

    def _sizes(self, block: Block, learned: dict[str, Matrix]) -> Floats:
        """A sample without reads has no size, and all its values become gaps."""
        totals = block.once(_totals)
        sizes = block.once(_Against(self.library, learned["reference"].tobytes())) if learned else totals
        return np.where(totals > 0, np.where(np.isnan(sizes), totals, sizes), np.nan)

    def remarks(self, fitted: FittedStep, block: Block) -> list[str]:
        empty = block.samples[block.once(_totals) == 0]
        return [f"There are no reads for {listed(empty)}, whose values count as missing."] if len(empty) else []

    def unscorable(self, fitted: FittedStep, raw: Block) -> Mask:
        return blank(raw)


def _totals(block: Block) -> Floats:
    totals = np.zeros(len(block.samples))
    for rows in chunks(len(block.features), 1, cells=256):
        part = block.values[rows]
        if (part < 0).any():
            raise InputError(
                f"{block.origin}: {block.first_where(block.values < 0)}, which is no count. Under `normalize`, "
                "`count_filter` and `log_cpm` need raw counts: put them first, or declare another `assay`."
            )
        totals += (np.fmax(part, 0) if block.has_missing else part).sum(axis=0, dtype=np.float64)
    return totals


def _with_reads(block: Block, counts: Ints) -> Ints:
    if not (counts := counts * (block.once(_totals) > 0)).any():
        raise InputError(f"{block.origin} has no reads in the training samples. Check the table.")
    return counts


def _typical_sample(block: Block, counts: Ints) -> Matrix:
    """edgeR's choice: the sample whose upper quartile, as a share of its total, is nearest the mean."""
    training = np.repeat(np.arange(len(counts)), counts)
    expressed = np.count_nonzero(count_reaching(block.values, counts, 1e-30))
    # Features without a read in training do not count, and they sort first.
    below, weight = divmod(len(block.features) - 1 - 0.25 * (expressed - 1), 1)
    quartiles = np.zeros(len(counts))
    for columns, profiles in block.by_samples():
        np.fmax(profiles, 0, out=profiles).partition(int(below), axis=1)
        low, high = profiles[:, int(below)], profiles[:, int(below) + (weight > 0) :].min(axis=1)
        quartiles[columns] = low + weight * (high - low)
    shares = quartiles[training] / block.once(_totals)[training]
    if np.median(shares) > 0:
        return block.values[:, training[np.abs(shares - shares.mean()).argmin()]].copy()
    depths = sum(np.nansum(np.sqrt(part), axis=0, dtype=np.float64) for _, part in block.by_features(counts))
    return block.values[:, training[np.argmax(depths)]].copy()


def _geometric_means(block: Block, counts: Ints) -> Matrix:
    with np.errstate(divide="ignore"):
        means = np.exp(np.concatenate([np.log(part).mean(1, np.float64) for _, part in block.by_features(counts)]))
    if not (means > 0).any():
        raise InputError(
            f"{block.origin}: no feature has a read in every training sample, as the median of ratios needs. "
            "Under `normalize`, give `log_cpm` the setting `library: tmm`."
        )
    return np.asarray(means, np.float32)


@dataclass(frozen=True)
class _Against:
    """Library sizes against a reference. Equal references are equal keys, so `fit` and `apply` share the work."""

    method: str
    reference: bytes

    def __call__(self, block: Block) -> Floats:
        reference = np.frombuffer(self.reference, np.float32)
        depth, reference = np.nansum(reference, dtype=np.float64), np.where(reference > 0, reference, np.nan)
        ratios, totals = np.empty(len(block.samples)), block.once(_totals)
        for columns, profiles in block.by_samples():
            profiles[profiles == 0] = np.nan
            if self.method == "tmm":
                pairs = zip(profiles, totals[columns], strict=True)
                ratios[columns] = [_trimmed_mean(profile, total, reference, depth) for profile, total in pairs]
            else:
                ratios[columns] = row_medians(profiles / reference)
        return depth * ratios


def _trimmed_mean(profile: Matrix, total: float, reference: Matrix, depth: float) -> float:
    """The precision-weighted geometric mean of the central ratios (Robinson and Oshlack 2010)."""

    def shares(rows: Ints) -> tuple[Floats, Floats]:
        return profile[rows].astype(np.float64) / total, reference[rows].astype(np.float64) / depth

    ratios = profile / reference
    kept = np.flatnonzero(
        _central(ratios, RATIO_TRIM, lambda rows: np.log2(np.divide(*shares(rows))))
        & _central(profile * reference, LEVEL_TRIM, lambda rows: np.log2(shares(rows)).sum(axis=0))
    )
    variances = 1 / profile[kept] + 1 / reference[kept] - np.float32(1 / max(total, 1) + 1 / depth)
    if not len(kept) or variances.min() <= 0:
        return float(row_medians(ratios[None])[0])  # ties leave nothing; edgeR would use the plain total
    weights = 1 / variances
    return float(np.exp((weights * np.log(ratios[kept])).sum(dtype=np.float64) / weights.sum(dtype=np.float64)))


def _central(values: Matrix, trim: float, precisely: Callable[[Ints], Floats]) -> Mask:
    """Leaves out the gaps, and the values whose mean rank is within `trim` of either end.

    Values at a cut are ranked by `precisely`, edgeR's own expression, whose rounding splits ties among low counts.
    """
    ordered = np.sort(values)
    observed = int(ordered.searchsorted(np.float32(np.nan)))
    first = int(observed * trim)
    last = observed - 1 - first
    kept = np.asarray((values > ordered[first]) & (values < ordered[last]))
    for cut in (ordered[first], ordered[last]):
        tied = np.flatnonzero(values == cut)
        ties = np.sort(keys := precisely(tied))
        ranks = ordered.searchsorted(cut) + (ties.searchsorted(keys) + ties.searchsorted(keys, "right") - 1) / 2
        kept[tied] = (ranks >= first) & (ranks <= last)
    return kept
