"""A table may carry the outcome or other columns of the sheet among its features, which would be a leak."""

import math

import numpy as np

from oncosieve.data.arrays import Floats, Mask, Matrix, Names
from oncosieve.data.block import Assay, Block
from oncosieve.data.labels import folded
from oncosieve.data.outcome import Outcome
from oncosieve.errors import listed
from oncosieve.io.numbers import number
from oncosieve.io.sheet import Sheet

_BEYOND_CHANCE = 10_000


def _follows(values: Floats, cells: Names, asked: bool) -> bool:
    """A gene may share its name with a column, as ESR1 with its staining, but is then no function of it."""
    pairs = {pair for pair in zip(cells, values.tolist(), strict=True) if pair[1] == pair[1]}
    # Anything is a function of cells that all differ.
    if len(pairs) == len(dict(pairs)) and (asked or 2 * len(pairs) <= len(cells)):
        return True
    both = np.array([values, [number(cell.replace(",", "."), ".") for cell in cells]], float)
    both = both[:, np.isfinite(both).all(axis=0)]
    return bool(both.size and np.ptp(both, axis=1).all() and abs(np.corrcoef(both)[0, 1]) > 0.99)


def _named_in_sheet(block: Block, sheet: Sheet) -> Mask:
    # Where the sheet is the table itself, only the config can say which columns are clinical.
    itself = 2 * len(sheet.columns.keys() & block.features.tolist()) > len(block.features)
    headings = {folded(name): name for name in sheet.columns if name in sheet.asked or not itself}
    copies = np.zeros(len(block.features), bool)
    for row, name in enumerate(block.features.tolist()):
        if (heading := headings.get(name.lower())) is not None:
            copies[row] = _follows(block.values[row], sheet.columns[heading], heading in sheet.asked)
    return copies


def _copies_of(column: Names | Floats, values: Matrix) -> list[int]:
    """The rows that equal a column of the outcome, or give each of its few levels one code."""
    _, firsts, codes, sizes = np.unique(column, return_index=True, return_inverse=True, return_counts=True)
    if math.comb(len(column), sizes.max()) * math.factorial(min(len(sizes) - 1, 20)) < _BEYOND_CHANCE * len(values):
        return []
    coded, rows = column.dtype.kind != "f", np.arange(len(values))
    for sample, code in enumerate(codes):
        expected = values[rows, firsts[code]] if coded else np.float32(column[sample])
        rows = rows[values[rows, sample] == expected]
    return [row for row in rows.tolist() if not coded or len(set(values[row, firsts])) == len(firsts)]


def without_leaks(block: Block, assay: Assay, sheet: Sheet, outcome: Outcome, notes: list[str]) -> Block:
    copies = _named_in_sheet(block, sheet)
    for name, column in outcome.columns().items():
        if name in {"observed", "time", "event"} and assay != "genotype":  # a SNP may well decide a class
            copies[_copies_of(column, block.values)] = True
    if not copies.any():
        return block
    notes.append(f"{block.origin}: {listed(block.features[copies])} repeat the sample sheet, and are not features.")
    return block.take(~copies)
