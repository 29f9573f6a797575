"""Who is compared with whom, so that no patient's samples count as independent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Matrix, chunks, numbered
from oncosieve.data.cohort import Cohort
from oncosieve.data.outcome import Outcome
from oncosieve.stats.permutation import permuted_orders


def orthonormal(terms: Floats, sizes: Floats | float = 1.0) -> Floats:
    """A basis for the rows, less what is rounding beside their `sizes`."""
    _, lengths, directions = np.linalg.svd(terms / np.reshape(sizes, (-1, 1)), full_matrices=False)
    return np.asarray(directions[lengths > 1e-6])


@dataclass(frozen=True, eq=False)
class Design:
    """An observation is the mean of one or more samples. Observations are compared only within their set."""

    outcome: Outcome
    samples: Ints
    """The samples that take part, by observation."""
    sizes: Ints
    """How many of them each observation has."""
    sets: Ints
    """Ascending from 0, and all 0 unless the design is paired."""
    covariates: Floats
    """Terms x observations."""
    strata: Ints
    """The batch, the site and the number of samples averaged, which permutations keep to."""
    precisions: Floats | None = None
    """Of the observations in a linear model, if they are means of unequal numbers of samples."""

    @classmethod
    def plain(cls, outcome: Outcome, samples: Ints) -> "Design":
        zeros = np.zeros(len(samples), np.int64)
        return cls(outcome.take(samples), samples, zeros + 1, zeros, np.empty((0, len(samples))), zeros)

    @classmethod
    def of(cls, cohort: Cohort, covariates: Floats | None = None, people_apart: bool = False) -> "Design":
        """A unit gives one observation for each of its outcomes or, if `people_apart`, for each person in a set."""
        units, everyone = cohort.units, np.arange(len(cohort.samples))
        cells = numbered(units, *cohort.outcome.columns().values())
        first = np.unique(cells, return_index=True)[1]
        spanning = np.bincount(units[first])[units[first]] > 1
        if paired := spanning.mean() >= 0.5:
            kept = spanning[cells]
            if people_apart and "pair" in cohort.roles:
                people = cohort.roles.get("group", np.full(len(units), "", object))
                cells = numbered(cells, people, np.where(people == "", everyone, 0))
        else:  # too few pairs to rest on: a unit with several classes gives only its rarest
            strata = cohort.outcome.strata[first]
            by_rarity = np.lexsort((np.bincount(strata)[strata], units[first]))
            kept = np.isin(cells, by_rarity[np.unique(units[first][by_rarity], return_index=True)[1]])
        samples = everyone[kept][np.argsort(cells[kept], kind="stable")]
        _, starts, sizes = np.unique(cells[samples], return_index=True, return_counts=True)
        first, terms = samples[starts], np.empty((0, len(units))) if covariates is None else covariates
        blocking = [cohort.roles[role][first] for role in ("batch", "site") if role in cohort.roles]
        return cls(
            cohort.outcome.take(first),
            samples,
            sizes,
            numbered(units[first] * paired),
            np.add.reduceat(terms[:, samples], starts, axis=1) / sizes,
            numbered(sizes, *blocking),
        )

    def __len__(self) -> int:
        return len(self.sets)

    @property
    def paired(self) -> bool:
        return bool(self.sets[-1])

    @property
    def weights(self) -> Floats | float:
        return 1.0 if self.precisions is None else self.precisions

    @cached_property
    def starts(self) -> Ints:
        """Where each set begins."""
        return np.flatnonzero(np.diff(self.sets, prepend=-1))

    def observed(self, values: Matrix) -> Matrix:
        """From features x samples to features x observations."""
        if len(self) == len(self.samples):
            in_order = np.array_equal(self.samples, np.arange(values.shape[1]))
            return values if in_order else values.take(self.samples, axis=1)
        means, starts = np.empty((len(values), len(self)), np.float32), self.sizes.cumsum() - self.sizes
        for rows in chunks(*values.shape):
            part = values[rows].take(self.samples, axis=1).astype(np.float64)
            counts = np.add.reduceat(~np.isnan(part), starts, axis=1)
            means[rows] = np.add.reduceat(np.nan_to_num(part), starts, axis=1) / np.where(counts, counts, np.nan)
        return means

    def centred(self, rows: Floats | Matrix, weights: Floats | None = None) -> Floats:
        """Less each set's weighted mean of the observed values. Gaps stay."""
        rows = rows.astype(np.float64)
        seen = ~np.isnan(rows)
        weights = seen if weights is None else weights
        totals = np.maximum(np.add.reduceat(weights, self.starts, axis=1), 1e-300)
        means = np.add.reduceat(np.where(seen, rows, 0) * weights, self.starts, axis=1) / totals
        rows -= means.take(self.sets, axis=1) if self.paired else means
        return rows

    @cached_property
    def nuisance(self) -> Floats:
        """The covariates within sets, as an orthonormal basis."""
        spread = self.covariates - self.covariates.mean(axis=1, keepdims=True)
        return orthonormal(self.centred(spread), np.maximum(np.linalg.norm(spread, axis=1), 1e-9))

    @cached_property
    def tested(self) -> Floats:
        """The outcome's terms, within sets."""
        return self.centred(self.outcome.regressors(np.ones(len(self))))

    def adjusted(self, centred: Floats) -> Floats:
        return centred - centred @ self.nuisance.T @ self.nuisance if len(self.nuisance) else centred

    @cached_property
    def contrasts(self) -> Floats:
        """What the sets and covariates leave of the outcome, as an orthonormal basis."""
        return orthonormal(self.adjusted(self.tested), np.maximum(np.linalg.norm(self.tested, axis=1), 1e-300))

    def take(self, observations: Ints, sets: Ints | None = None) -> "Design":
        """For values that are already `observed`."""
        return replace(
            Design.plain(self.outcome, observations),
            sets=numbered(self.sets[observations]) if sets is None else sets,
            covariates=self.covariates[:, observations],
            strata=self.strata[observations],
        )

    def bootstrap(self, random: np.random.Generator) -> "Design":
        """Whole sets, or else observations within each of the outcome's strata."""
        if self.paired:
            members = np.split(np.arange(len(self)), self.starts[1:])
            drawn = [members[each] for each in random.integers(len(members), size=len(members))]
            return self.take(np.concatenate(drawn), np.repeat(np.arange(len(drawn)), list(map(len, drawn))))
        groups = (np.flatnonzero(self.outcome.strata == each) for each in np.unique(self.outcome.strata))
        return self.take(np.sort(np.concatenate([random.choice(group, len(group)) for group in groups])))

    def permutations(self, count: int, random: np.random.Generator) -> Ints:
        return permuted_orders(
            np.arange(len(self)), {"pair": (self.sets if self.paired else self.strata).astype(object)}, count, random
        )
