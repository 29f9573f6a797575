"""The sheet's columns beside the outcome: patients, sites, batches and covariates."""

from collections import defaultdict

import numpy as np

from oncosieve.data.arrays import Names, as_names
from oncosieve.data.block import Block
from oncosieve.data.labels import folded, is_missing, one_spelling
from oncosieve.errors import InputError, listed
from oncosieve.io.excel import as_cell
from oncosieve.io.numbers import is_number, is_text
from oncosieve.io.sheet import Sheet
from oncosieve.io.sources import Columns


def read_role(sheet: Sheet, role: str, name: str) -> Names:
    """The empty text stands for a missing value."""
    cells = as_names("" if is_missing(cell) else cell for cell in sheet.column(name, f"columns.{role}"))
    place = f"{sheet.path}, column {name!r}"
    if role == "batch" and not all(cells):
        raise InputError(f"{place} gives no batch for the sample {listed(sheet.ids[cells == ''])}. Fill it in.")
    if role in {"site", "batch"}:
        return one_spelling(cells)
    # These are ids, and a guess either way does harm: one patient in two folds, or two matched sets as one.
    alike = defaultdict(set)
    for cell in cells:
        alike[folded(cell).replace(" ", "")].add(cell)
    for names in alike.values():
        if len(names) > 1:
            raise InputError(
                f"{place} has {listed(sorted(names))}, which differ only in case or spaces. Spell them alike if they "
                f"are one {'patient' if role == 'group' else 'matched set'}, and further apart if not."
            )
    return cells


def read_roles(sheet: Sheet, columns: Columns) -> dict[str, Names]:
    return {role: read_role(sheet, role, name) for role, name in columns if isinstance(name, str)}


def _covariate(sheet: Sheet, name: str, categorical: bool) -> list[str]:
    """One text for each value, and the empty one for a gap."""
    cells = sheet.column(name, "columns.covariates")
    numbers, words = sum(map(is_number, cells)), sum(map(is_text, cells))
    if numbers > words and not (categorical and words):
        try:
            values = sheet.numbers(name, "columns.covariates")
        except InputError as error:
            raise InputError(f"{error} If these are labels, list {name!r} in `columns.categorical`.") from None
        return ["" if value != value else as_cell(value + 0) for value in values.tolist()]
    return ["" if is_missing(cell) else cell for cell in one_spelling(cells)]


def read_covariates(sheet: Sheet, names: list[str], categorical: tuple[str, ...]) -> Block:
    names, levels = sorted(set(names)), {}
    values = np.empty((len(names), len(sheet.ids)), np.float32)
    for row, name in enumerate(names):
        texts = _covariate(sheet, name, folded(name) in map(folded, categorical))
        levels[name] = as_names(sorted(set(texts) - {""}))
        codes = {text: code for code, text in enumerate(levels[name])}
        values[row] = [codes.get(text, np.nan) for text in texts]
    return Block(values, as_names(names), sheet.ids, sheet.path, levels=levels)
