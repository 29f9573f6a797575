"""A matrix of measurements with its names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from oncosieve.data.arrays import Ints, Mask, Matrix, Names, chunks
from oncosieve.data.labels import near_matches
from oncosieve.errors import InputError, listed

Assay = Literal["intensity", "log", "counts", "genotype"]
Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Block:
    """Features x samples, in single precision, with NaN for a missing value.

    Read-only values are shared between resamples. Writable ones are a temporary, which the next normalization step
    may overwrite.
    """

    values: Matrix
    features: Names
    samples: Names
    origin: str = "the features"
    """Where the values came from, for messages."""
    annotation: dict[str, Names] = field(default_factory=dict)
    """Text about each feature, by column: any of `symbol`, `chromosome`, `position`, `allele` (the one counted),
    `other_allele`, and `row` (its place in the user's table)."""
    batches: Names | None = None
    """Each sample's batch, where the study declares one."""
    levels: dict[str, Names] = field(default_factory=dict)
    """For a feature read as text, such as a covariate: its distinct texts, which its values index."""

    @cached_property
    def _derived(self) -> dict[Any, Any]:
        return {}

    def once(self, derive: Callable[["Block"], Derived]) -> Derived:
        """`derive(self)`, computed one time for all the resamples that share this block."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        result: Derived = self._derived[derive]
        return result

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.values.size and np.isnan(self.values.min()))

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return dict(zip(self.features.tolist(), range(len(self.features)), strict=True))

    def rows_of(self, features: Names) -> Ints:
        try:
            return np.fromiter(map(self._row_of.__getitem__, features.tolist()), np.int64, len(features))
        except KeyError:
            absent = [feature for feature in features if feature not in self._row_of]
            raise InputError(
                f"{self.origin} lacks {len(absent):,} of the {len(features):,} features that the model needs: "
                f"{listed(absent)}.{near_matches(absent, self.features)} Add them, or refit on the features that "
                "both tables have."
            ) from None

    def select(self, features: Names) -> "Block":
        """The named features, in that order."""
        if features is self.features or np.array_equal(features, self.features):
            return self
        return self.take(self.rows_of(features))

    def take(self, rows: Ints | Mask) -> "Block":
        annotation = {name: column[rows] for name, column in self.annotation.items()}
        return replace(self, values=self.values[rows], features=self.features[rows], annotation=annotation)

    def take_samples(self, columns: Ints) -> "Block":
        batches = None if self.batches is None else self.batches[columns]
        return replace(self, values=self.values.take(columns, axis=1), samples=self.samples[columns], batches=batches)

    def with_values(self, values: Matrix) -> "Block":
        return replace(self, values=values)

    def scratch(self) -> Matrix:
        """The values, safe to overwrite: copied only if they are shared."""
        return self.values if self.values.flags.writeable else self.values.copy()

    def shared(self) -> "Block":
        """This block, protected from being overwritten."""
        if not self.values.flags.writeable:
            return self
        view = self.values.view()
        view.flags.writeable = False
        return self.with_values(view)

    def by_features(self, counts: Ints) -> Iterator[tuple[slice, Matrix]]:
        """Copies of a few features at a time, with each sample repeated `counts` times."""
        columns = np.repeat(np.arange(len(counts)), counts)
        for rows in chunks(len(self.features), len(columns)):
            yield rows, self.values[rows].take(columns, axis=1)

    def by_samples(self) -> Iterator[tuple[slice, Matrix]]:
        """Copies of a few samples at a time, one to a row.

        A sum along a row is the same to the last bit however many rows there are, so a sample is normalized alone
        exactly as it is in a cohort.
        """
        features, samples = self.values.shape
        for columns in chunks(samples, 1, cells=32):  # whole cache lines of each feature
            profiles = np.empty((columns.stop - columns.start, features), np.float32)
            for rows in chunks(features, 1, cells=256):
                profiles[:, rows] = self.values[rows, columns].T
            yield columns, profiles

    def first_where(self, found: Mask) -> str:
        """The place and value of the first marked cell, for messages."""
        row, column = np.unravel_index(found.argmax(), found.shape)
        value = self.values[row, column]
        return f"feature {self.features[row]!r} of sample {self.samples[column]!r} is {value:g}"
