"""The sample sheet."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Floats, Mask, Names, as_names
from oncosieve.data.labels import folded, spellings
from oncosieve.errors import InputError, listed, suggest
from oncosieve.io.delimited import read_rows
from oncosieve.io.numbers import decimal_mark, doubtful_comma, number
from oncosieve.io.sources import CohortSource


@dataclass(frozen=True, eq=False)
class Sheet:
    """Every cell is text."""

    path: str
    ids: Names
    columns: dict[str, Names]

    def column(self, name: str, key: str) -> Names:
        """`key` is where the config asks for it."""
        for header, column in self.columns.items():
            if folded(header) == folded(name):
                return column
        raise InputError(f"{self.path} has no column {name!r}, which `{key}` names. {suggest(name, self.columns)}")

    def numbers(self, name: str, key: str) -> Floats:
        """A column of finite numbers, with NaN for a missing one."""
        cells, place = self.column(name, key), f"{self.path}, column {name!r}"
        if (mark := decimal_mark(cells)) is None:
            raise InputError(f"{place}: {doubtful_comma(next(cell for cell in cells if ',' in cell))}")
        values = [number(cell, mark) for cell in cells]
        for sample, cell, value in zip(self.ids, cells, values, strict=True):
            if value is None or np.isinf(value):
                raise InputError(
                    f"{place}: sample {sample!r} has {cell[:80]!r}, but `{key}` needs a number. "
                    "Correct that cell, or leave it empty."
                )
        return np.array(values, np.float64)

    def take(self, rows: Mask | list[int]) -> "Sheet":
        return Sheet(self.path, self.ids[rows], {name: column[rows] for name, column in self.columns.items()})


def read_sheet(source: CohortSource) -> Sheet:
    """The rows that `where` keeps, sorted by id."""
    header, *rows = read_rows(source.samples)
    columns = {name: as_names(row[place] for row in rows) for place, name in enumerate(header)}
    sheet = Sheet(source.samples, columns[header[0]], columns)
    if source.id:
        sheet = Sheet(source.samples, sheet.column(source.id, "id"), columns)
    for name, wanted in source.where.items():
        column = sheet.column(name, "where")
        for value in wanted:
            if not spellings(value, column):
                raise InputError(
                    f"{sheet.path}: no row has {value!r} in column {name!r}, as `where` asks. {suggest(value, column)}"
                )
        meant = set().union(*(spellings(value, column) for value in wanted))
        sheet = sheet.take(np.array([cell in meant for cell in column]))
    if repeated := [name for name, count in Counter(sheet.ids).items() if count > 1]:
        raise InputError(f"{sheet.path} has several rows for the sample {listed(repeated)}. Keep one row for each.")
    return sheet.take(sorted(range(len(sheet.ids)), key=sheet.ids.__getitem__))
