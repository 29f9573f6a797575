"""From the sheet's text to an Outcome."""

from collections import Counter

import numpy as np

from oncosieve.data.arrays import Mask, Names, as_names
from oncosieve.data.labels import folded, is_missing, spellings
from oncosieve.data.outcome import Classes, Outcome
from oncosieve.errors import InputError, listed, suggest
from oncosieve.io.outcome_settings import OutcomeSettings
from oncosieve.io.sheet import Sheet

MOST_CLASSES = 100


def one_spelling(cells: Names) -> Names:
    """Each label in its commonest spelling, whatever the letter case and spaces."""
    ranked = sorted(Counter(cells).items(), key=lambda entry: (-entry[1], entry[0]), reverse=True)
    chosen = {folded(label): " ".join(label.split()) for label, _ in ranked}
    return as_names(chosen[folded(cell)] for cell in cells)


def read_outcome(
    sheet: Sheet, settings: OutcomeSettings, translations: dict[str, str], discovery: bool
) -> tuple[Mask, Outcome]:
    """Which rows have an outcome, and the outcome of those rows."""
    cells = sheet.column(settings.column, "outcome.column")
    renamed = {old: new for name, new in translations.items() for old in spellings(name, cells)}
    cells = one_spelling(as_names(renamed.get(cell, cell) for cell in cells))
    known = np.array([not is_missing(cell) for cell in cells], bool)
    cells, place = cells[known], f"{sheet.path}, column {settings.column!r}"
    present = sorted(set(cells), key=folded)
    if not present:
        raise InputError(f"{place} is empty for every sample of this cohort. Fill it in, or check `where`.")
    if settings.type == "binary":
        return known, _binary(cells, present, settings, place, discovery)
    if len(present) > MOST_CLASSES:
        raise InputError(f"{place} has {len(present):,} classes; the limit is {MOST_CLASSES}. Check `outcome.column`.")
    return known, Classes("multiclass", tuple(present), np.array([present.index(cell) for cell in cells]))


def _binary(cells: Names, present: list[str], settings: OutcomeSettings, place: str, discovery: bool) -> Classes:
    def side(key: str, wanted: tuple[str, ...]) -> list[str]:
        for label in wanted:
            if discovery and not spellings(label, present):  # a validation cohort may well lack a class
                raise InputError(
                    f"{place} never has {label!r}, the class in `outcome.{key}`. {suggest(label, present)}"
                )
        return sorted({found for label in wanted for found in spellings(label, present)}, key=folded)

    positives, negatives = side("positive", settings.positive), side("negative", settings.negative)
    if both := set(positives) & set(negatives):
        raise InputError(f"`outcome` calls {listed(both)} both positive and negative. Keep it on one side.")
    others = [label for label in present if label not in positives + negatives]
    if len(others) > (0 if settings.negative else 1):
        raise InputError(
            f"{place} has the classes {listed(present)}, but the outcome is binary. Leave some out with `where`, "
            "list the negative ones in `outcome.negative`, or use `type: multiclass`."
        )

    def name(found: list[str], wanted: tuple[str, ...], otherwise: str) -> str:
        return found[0] if len(found) == 1 and len(wanted) <= 1 else "+".join(wanted) or otherwise

    labels = (name(negatives + others, settings.negative, "other"), name(positives, settings.positive, ""))
    return Classes("binary", labels, np.array([cell in positives for cell in cells], np.int64))
