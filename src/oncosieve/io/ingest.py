"""Joining a sample sheet to its tables of features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from oncosieve.data.arrays import Ints, Names
from oncosieve.data.block import Block
from oncosieve.data.cohort import Cohort
from oncosieve.data.labels import is_missing
from oncosieve.errors import InputError, listed
from oncosieve.io.delimited import read_matrix, read_rows
from oncosieve.io.outcomes import read_outcome
from oncosieve.io.sheet import read_sheet
from oncosieve.io.sources import Ingest


def link_units(samples: int, ties: Sequence[Names]) -> Ints:
    """Number the samples so that those joined by any chain of equal values share a number. A blank joins none."""
    leader = list(range(samples))

    def find(sample: int) -> int:
        while leader[sample] != sample:
            leader[sample] = sample = leader[leader[sample]]
        return sample

    for column in ties:
        first: dict[str, int] = {}
        for sample, value in enumerate(column):
            if not is_missing(value):
                low, high = sorted((find(sample), find(first.setdefault(value, sample))))
                leader[high] = low
    return np.unique([find(sample) for sample in range(samples)], return_inverse=True)[1]


def _columns_of(samples: Names, available: Sequence[str], path: str, sheet: str) -> Ints:
    place = {name: column for column, name in enumerate(available)}
    if absent := [name for name in samples if name not in place]:
        raise InputError(
            f"{path} lacks {len(absent)} of the {len(samples)} samples in {sheet}: {listed(absent)}. Its own ids "
            f"are {listed(available, most=3)}. Make the ids agree, or remove those rows from the sheet."
        )
    return np.array([place[name] for name in samples])


def read_samples(ingest: Ingest, discovery: bool) -> Cohort:
    """A cohort without its measurements: all that can be checked before any job starts."""
    source = ingest.source
    for path in source.files:
        if not Path(path).is_file():
            raise InputError(f"{path} does not exist. Correct it under `cohorts`; paths start at {Path.cwd()}.")
    sheet = read_sheet(source)
    known, outcome = read_outcome(sheet, ingest.outcome, source.labels, discovery)
    left_out = {"no outcome": sheet.ids[~known].tolist()} if not known.all() else {}
    sheet = sheet.take(known)
    roles = {role: sheet.column(name, f"columns.{role}") for role, name in ingest.columns if isinstance(name, str)}
    for path in source.features.values():
        _columns_of(sheet.ids, next(read_rows(path))[1:], path, sheet.path)
    return Cohort(
        sheet.ids,
        outcome,
        link_units(len(sheet.ids), [roles[role] for role in ("group", "pair") if role in roles]),
        {},
        roles,
        left_out,
        sheet.path,
    )


def read_features(path: str, samples: Names | None = None, sheet: str = "") -> Block:
    """The table's features, sorted by id, for `samples` or else for all."""
    block = read_matrix(path)
    if repeated := [name for name, count in Counter(block.features).items() if count > 1]:
        raise InputError(f"{path} has several rows for the feature {listed(repeated)}. Keep one row for each.")
    if samples is not None:
        block = block.take_samples(_columns_of(samples, block.samples.tolist(), path, sheet))
    return block.take(np.argsort(block.features, kind="stable"))


def read_cohort(ingest: Ingest, discovery: bool) -> Cohort:
    cohort = read_samples(ingest, discovery)
    paths = ingest.source.features
    return replace(
        cohort,
        blocks={layer: read_features(paths[layer], cohort.samples, cohort.origin) for layer in ingest.assay},
    )
