"""From a table as it lies in its file to a Block: checked, with one row for each feature, and sorted."""

import warnings
from dataclasses import replace

import numpy as np

from oncosieve.data.arrays import Ints, Matrix, as_names, chunks
from oncosieve.data.block import Block
from oncosieve.data.labels import is_missing
from oncosieve.errors import InputError, listed
from oncosieve.io import limits
from oncosieve.io.identity import date_like, repeated
from oncosieve.io.sources import Collapse
from oncosieve.io.table import FeatureTable

# What HTSeq and STAR add to a table of counts.
_TALLIES = {
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
}
_TOTALS = {"total", "totals", "sum", "grand total", "mean", "average"}


def _gather(values: Matrix, rows: Ints, columns: Ints) -> Matrix:
    """One copy, in the final order, whichever way round `values` lies in memory."""
    gathered = np.empty((len(rows), len(columns)), np.float32)
    if values.flags.c_contiguous:
        for part in chunks(len(rows), values.shape[1], cells=1 << 15):
            values[rows[part]].take(columns, axis=1, out=gathered[part], mode="clip")  # `raise` would copy again
    else:
        for part in chunks(len(columns), 1, cells=16):  # whole cache lines of each feature
            gathered[:, part] = values.T[columns[part]].take(rows, axis=1).T
    return gathered


def _combine(values: Matrix, rule: Collapse) -> Matrix:
    """Each sample from its own values alone, so that nothing is learnt from the others."""
    ordered = np.sort(values.astype(np.float64), axis=0)  # so that rounding ignores the order of the rows
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a sample without any value stays NaN
        combined: Matrix = getattr(np, f"nan{rule}")(ordered, axis=0).astype(np.float32)
    combined[np.isnan(ordered[0])] = np.nan
    return combined


def _repeats(block: Block, rule: Collapse | None, dates: list[str]) -> dict[str, list[int]]:
    """The rows of each id that has several."""
    rows: dict[str, list[int]] = {name: [] for name in sorted(repeated(block.features.tolist()))}
    if not rows:
        return rows
    if spoilt := [name for name in dates if name in rows]:
        raise InputError(
            f"{block.origin} repeats {listed(spoilt)}: different genes, such as MARC1 and MARCH1, that a spreadsheet "
            "turned into one date. Restore their names."
        )
    if rule is None or "allele" in block.annotation:
        fix = "`plink2 --rm-dup` does" if rule else "declare how to combine them: `collapse: mean`, median, sum or max"
        raise InputError(
            f"{block.origin} has several rows or columns for the feature {listed(rows)}. Keep one for each, "
            f"{'as' if rule else 'or'} {fix}."
        )
    for row, name in enumerate(block.features):
        if name in rows:
            rows[name].append(row)
    return rows


def _check_values(block: Block) -> None:
    for part in chunks(*block.values.shape):
        if (infinite := np.isinf(block.values[part])).any():
            cell = replace(block, values=block.values[part], features=block.features[part]).first_where(infinite)
            raise InputError(
                f"{block.origin}: {cell}inite, or too large to hold (past 3.4e38). If it is the logarithm of 0, add a "
                "small number before taking logs; otherwise correct it, or leave it empty."
            )


def read_block(table: FeatureTable, collapse: Collapse | None) -> Block:
    block = table.read()
    path, names, samples = block.origin, block.features.tolist(), block.samples.tolist()
    limits.check_shape(path, len(names), len(samples))
    if twice := repeated(samples):
        raise InputError(f"{path} has the sample {listed(twice)} more than once. Keep one, or give each its own id.")
    for ids, kind in ((names, "feature"), (samples, "sample")):
        if "" in ids:
            place = f"after {ids[ids.index('') - 1]!r}" if ids[0] else "that comes first"
            raise InputError(f"{path}: the {kind} {place} has no id. Give it one, or delete it.")
    first = dict(zip(reversed(names), range(len(names) - 1, -1, -1), strict=True))
    if sums := sorted(first.keys() & _TALLIES) + [name for name in names[-1:] if name.lower() in _TOTALS]:
        table.notes.append(f"{path}: left out {listed(sums)}, which are totals and not features.")
    if dates := date_like(names):
        table.notes.append(f"{path}: these ids look like genes that a spreadsheet made dates: {listed(dates, 60)}.")
    repeats = _repeats(block, collapse, dates)
    features = sorted(first.keys() - sums) if sums else sorted(first)
    rows = np.fromiter(map(first.__getitem__, features), np.int64)
    columns = np.argsort(block.samples, kind="stable")
    values = _gather(block.values, rows, columns)
    if repeats and collapse:
        for row, name in enumerate(features):
            if name in repeats:
                values[row] = _combine(block.values[repeats[name]], collapse)[columns]
        table.notes.append(f"{path}: took the {collapse} for {len(repeats):,} repeated ids: {listed(repeats)}.")
    annotation = {name: column[rows] for name, column in block.annotation.items()}
    if "symbol" in annotation:
        annotation["symbol"] = as_names("" if is_missing(symbol) else symbol for symbol in annotation["symbol"])
    annotation["row"] = as_names(map(str, rows.tolist()))
    block = Block(values, as_names(features), block.samples[columns], path, annotation)
    _check_values(block)
    return block
