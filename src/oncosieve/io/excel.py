"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from collections.abc import Callable, Iterator, Set
from typing import Any

from oncosieve.data.labels import folded
from oncosieve.errors import InputError, listed, suggest
from oncosieve.io import limits
from oncosieve.io.delimited import Row

_KIND, _FIX = "a workbook", "Save the table as CSV."


def as_cell(value: Any) -> str:
    """A typed value as a person would type it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _check_size(path: str) -> None:
    """A worksheet is loaded whole, as a rectangle that reaches its furthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(path, size, limits.MOST_WORKBOOK_BYTES, "bytes when unpacked", _FIX)
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                limits.check_limit(path, columns * int(corner[2]), limits.MOST_WORKSHEET_CELLS, "cells in use", _FIX)


def _rows(sheet: Any) -> Iterator[Row]:
    from python_calamine import CellError

    for line, values in enumerate(sheet.iter_rows(preserve_errors=True) if sheet.height else (), 1):
        cells = [value.value if isinstance(value, CellError) else as_cell(value) for value in values]
        if any(map(str.strip, cells)):
            yield Row(line, cells)


def worksheet_rows(path: str, name: str, expected: Set[str]) -> Callable[[], Iterator[Row]]:
    """The named worksheet, or else the only one that holds any of the `expected` names."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with limits.reading(path, _KIND):
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = [
                entry.name
                for entry in book.sheets_metadata
                if entry.typ == SheetTypeEnum.WorkSheet
                and (folded(entry.name) == folded(name) if name else entry.visible == SheetVisibleEnum.Visible)
            ]
            if not names:
                raise InputError(f"{path} has no worksheet {name!r}. {suggest(name, book.sheet_names)}")
            sheets = {
                name: sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height
            }
        found, wanted = list(sheets), set(map(folded, expected))
        if len(found) > 1:
            found = [
                name
                for name in found
                if any(folded(cell) in wanted for row in _rows(sheets[name]) for cell in row.first)
            ] or found
    if len(found) > 1:
        raise InputError(f"{path} has the worksheets {listed(found)}. Name the one to read, as in {path}#{found[0]}")
    return lambda: (row for name in found for row in _rows(sheets[name]))
