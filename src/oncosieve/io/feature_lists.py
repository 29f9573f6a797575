"""Lists of features that users bring."""

import re

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.labels import trimmed
from oncosieve.errors import InputError, listed
from oncosieve.io.formats import format_of, open_grid
from oncosieve.io.numbers import BadCell, NumberStyle, is_text
from oncosieve.io.results import Table
from oncosieve.io.sources import file_and_part
from oncosieve.io.text import read_lines


def read_list(location: str) -> dict[str, float]:
    """Every cell of the file: a heading or a description matches no feature, and does no harm."""
    if format_of(file_and_part(location)[0]) == "text":
        rows = [[line, *re.split(r"[\t,;]", line)] for _, line in read_lines(location)]
    else:
        grid = open_grid(location, set(), numeric=False)
        rows = [grid.header, *(row.cells for row in grid.body())]
    return {name: 1.0 for row in rows for cell in row if (name := trimmed(trimmed(cell).strip('"')))}


def read_weights(location: str) -> dict[str, float]:
    """Names are in the first column, and weights in the column `weight` or else the second."""
    grid = open_grid(location, {"weight"}, numeric=False)
    headings = [name.casefold() for name in grid.header]
    column = headings.index("weight") if "weight" in headings else 1
    if len(headings) < 2:
        raise InputError(f"{location} has one column. `screen.weights` needs features and their weights.")
    rows = [*([] if is_text(grid.header[column]) else [grid.header]), *(row.cells for row in grid.rows())]
    names = [trimmed(row[0]) for row in rows]
    try:
        weights = NumberStyle(next(grid.body()).separator == ";").read([row[column] for row in rows])
    except BadCell as bad:
        raise InputError(f"{location}, the weight of {names[bad.index]!r}: {bad}") from None
    found = dict(zip(names, weights.tolist(), strict=True))
    if wrong := [name for name, weight in zip(names, weights, strict=True) if not 0 <= weight == found[name] < np.inf]:
        raise InputError(f"{location}: {listed(wrong)} must each have one weight, of 0 or more. Correct that.")
    return found


def looked_up(entries: dict[str, float], table: Table) -> Floats:
    """Each feature's entry: by its name, its name within its layer, or its symbol in any case. NaN without one."""
    by_symbol, found = {name.casefold(): value for name, value in entries.items()}, []
    symbols = table.get("symbol", [""] * len(table["feature"]))
    for name, layer, symbol in zip(table["feature"], table["layer"], symbols, strict=True):
        value = entries.get(name, entries.get(name.removeprefix(f"{layer}:")))
        known = (by_symbol[each] for each in symbol.casefold().split(" /// ") if each in by_symbol)
        found.append(max(known, default=np.nan) if value is None else value)
    return np.array(found, float)
