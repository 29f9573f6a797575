"""Joining a sample sheet to its tables of features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oncosieve.data.arrays import Ints, Mask, Names
from oncosieve.data.block import Block
from oncosieve.data.cohort import COVARIATES, ONLY_LAYER, Cohort
from oncosieve.data.labels import folded, is_missing, near_matches
from oncosieve.errors import InputError, listed, suggest
from oncosieve.io import limits
from oncosieve.io.annotation import read_symbols
from oncosieve.io.assay import check_assay
from oncosieve.io.clinical import read_covariates, read_roles
from oncosieve.io.features import read_block
from oncosieve.io.formats import check_files, open_grid, open_table
from oncosieve.io.leaks import without_leaks
from oncosieve.io.outcomes import read_outcome
from oncosieve.io.sheet import Sheet, read_sheet
from oncosieve.io.sources import Ingest
from oncosieve.io.table import FeatureTable, Request

_LEAVE_OUT = "or say `unmeasured: leave_out` for this cohort"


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


def match_samples(sheet: Sheet, path: str, available: list[str], leave_out: bool, otherwise: str) -> Mask:
    """Which of the sheet's samples a table has. `otherwise` is a further way to do without the rest."""
    own = set(available)
    if path == sheet.path and own.isdisjoint(sheet.ids):
        raise InputError(f"{path} has no column of sample ids. Put them first, in a column called `sample`.")
    if sheet.id_name and sheet.id_name in own - sheet.listed:
        raise InputError(f"{sheet.path} starts with the sample {sheet.id_name!r}. Add a header line above it.")
    present = np.array([name in own for name in sheet.ids], bool)
    if present.all():
        return present
    absent = sheet.ids[~present]
    near = near_matches(absent, sorted(own - set(sheet.ids)))
    if leave_out and present.any() and not near:
        return present
    better = [name for name, cells in sheet.columns.items() if len(own.intersection(cells)) > present.sum()]
    if better:
        fix = f"They match the sheet's column {better[0]!r}: put it first, or name it with `id`."
    elif near or not present.any():
        fix = "Make the ids agree."
    else:
        fix = f"Make the ids agree, {otherwise}."
    raise InputError(
        f"{path} lacks {len(absent):,} of the {len(sheet.ids):,} samples in {sheet.path}: {listed(absent)}.{near} "
        f"Its own ids are {listed(available, most=3)}. {fix}"
    )


class _Join:
    """A cohort's sheet, less each sample that turns out to take no part, and its opened tables."""

    def __init__(self, ingest: Ingest, discovery: bool, features: frozenset[str] | None = None) -> None:
        self._ingest, self._discovery, source = ingest, discovery, ingest.source
        for key, layers in {"collapse": set(ingest.collapse), "annotation": set(source.annotation)}.items():
            for layer in layers - {ONLY_LAYER, *ingest.assay}:
                raise InputError(f"`{key}` must go by the layers of `assay`. {suggest(layer, ingest.assay)}")
        for key, name in ingest.outcome or ():
            if key in {"column", "time", "event"} and name and folded(name) in map(folded, ingest.columns.covariates):
                raise InputError(f"{name!r} is the outcome. Remove it from `columns.covariates`.")
        check_files(source.files, "Correct it under `cohorts`")
        names = [value for key, value in ingest.outcome or () if key != "type"]
        names += [*dict(ingest.columns).values(), *ingest.columns.covariates]
        clinical = {name for name in names if isinstance(name, str)}
        self.sheet = read_sheet(source, clinical)
        self.left_out: dict[str, list[str]] = {}
        reasons = read_outcome(self.sheet, ingest.outcome, source.labels, discovery)[0]
        for reason in sorted(set(reasons) - {""}):
            self._keep(reasons != reason, reason)
            reasons = reasons[reasons != reason]
        limits.check_shape(self.sheet.path, 0, len(self.sheet.ids))
        ignore = (*source.ignore, *(clinical if source.samples in source.features.values() else ()))
        request = Request(
            frozenset(self.sheet.ids), features, self.sheet.listed, source.features_in, source.feature_id, ignore
        )
        self.tables = {layer: open_table(source.features[layer], request) for layer in ingest.assay}

    def _keep(self, rows: Mask, reason: str) -> None:
        if not rows.all():
            self.left_out.setdefault(reason, []).extend(self.sheet.ids[~rows].tolist())
            self.sheet = self.sheet.take(rows)

    def match(self, table: FeatureTable, available: list[str] | None) -> None:
        if available is not None:
            leave_out = self._ingest.source.unmeasured == "leave_out"
            present = match_samples(self.sheet, table.path, available, leave_out, f"remove those rows, {_LEAVE_OUT}")
            self._keep(present, f"not in {table.path}")

    def drop_empty(self, block: Block) -> None:
        """A sample without one value would be scored on imputed values alone."""
        if not block.has_missing:
            return
        empty = set(block.samples[np.isnan(np.fmax.reduce(block.values, axis=0))])
        measured = np.array([name not in empty for name in self.sheet.ids])
        if not measured.all() and (self._ingest.source.unmeasured == "stop" or not measured.any()):
            raise InputError(
                f"{block.origin} has no value for the sample {listed(self.sheet.ids[~measured])}. Remove it from "
                f"{self.sheet.path}, {_LEAVE_OUT}."
            )
        self._keep(measured, f"no values in {block.origin}")

    def cohort(self) -> Cohort:
        ingest, sheet, columns = self._ingest, self.sheet, self._ingest.columns
        roles = read_roles(sheet, columns)
        covariates = list(columns.covariates)
        return Cohort(
            sheet.ids,
            read_outcome(sheet, ingest.outcome, ingest.source.labels, self._discovery)[1],
            link_units(len(sheet.ids), [roles[role] for role in ("group", "pair") if role in roles]),
            {COVARIATES: read_covariates(sheet, covariates, columns.categorical)} if covariates else {},
            roles,
            self.left_out,
            sheet.path,
        )


def read_samples(ingest: Ingest, discovery: bool) -> Cohort:
    """A cohort without its measurements: all that can be checked before any job starts."""
    join = _Join(ingest, discovery)
    for table in join.tables.values():
        join.match(table, table.samples(quickly=True))
    return join.cohort()


def read_cohort(ingest: Ingest, discovery: bool, features: frozenset[str] | None = None) -> Cohort:
    """With all its features, or only with those `features` that stand for the rest in quality control."""
    join, source = _Join(ingest, discovery, features), ingest.source
    blocks, notes = {}, list(join.sheet.notes)
    for layer, table in join.tables.items():
        blocks[layer] = read_block(table, ingest.collapse_rule(layer))
        available = table.samples() or []
        join.match(table, available)
        notes += table.notes
        if features is not None and len(blocks[layer].features) < len(table.features):
            notes.append(
                f"{table.path}: the screen reads all {len(table.features):,} SNPs a piece at a time. The sections on "
                f"samples and quality control rest on {len(blocks[layer].features):,} of them, evenly spaced."
            )
        if unlisted := sorted(set(available) - join.sheet.listed):
            notes.append(f"{table.path}: not in the sample sheet, and so not read: {listed(unlisted)}.")
        if not len(blocks[layer].features):
            raise InputError(f"{table.path} has no features. Export it again.")
        join.drop_empty(blocks[layer])
    cohort = join.cohort()
    for layer in join.tables:
        block = blocks.pop(layer)
        if len(block.samples) > len(cohort.samples):
            block = block.take_samples(np.searchsorted(block.samples, cohort.samples))
        if discovery:
            block = without_leaks(block, ingest.assay[layer], join.sheet, cohort.outcome, notes)
        if ingest.check_assay:
            check_assay(block, ingest.assay[layer], len(block.features))
        if path := source.annotation.get(layer, source.annotation.get(ONLY_LAYER)):
            symbols = read_symbols(open_grid(path, {"symbol"}, numeric=False), block.features)
            block = replace(block, annotation=block.annotation | {"symbol": symbols})
        blocks[layer] = block
    batches = cohort.roles.get("batch")
    blocks = {layer: replace(block, batches=batches) for layer, block in (blocks | cohort.blocks).items()}
    return replace(cohort, blocks=blocks, notes={"reading": list(dict.fromkeys(notes))})
