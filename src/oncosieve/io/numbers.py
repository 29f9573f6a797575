"""Numbers as people type them: with a decimal comma, grouped digits, or a word for a missing value."""

import math
import re
from collections.abc import Iterable
from typing import Literal

from oncosieve.data.labels import is_missing

Mark = Literal[".", ","]

# Digits may be grouped in threes by the other mark, by spaces or by apostrophes.
_GROUPERS = {".": ", '\u2019\xa0\u202f", ",": ". '\u2019\xa0\u202f"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, groupers in _GROUPERS.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", groupers) for mark, groupers in _GROUPERS.items()}
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)


def number(cell: str, mark: Mark) -> float | None:
    """The cell's value, given the decimal mark: NaN if it is missing, and None if it is other text."""
    text = cell.strip().replace("\u2212", "-")
    if _NUMBER[mark].fullmatch(text):
        return float(text.translate(_PLAIN[mark]))
    if _INFINITE.fullmatch(text):
        return float(text)
    return math.nan if is_missing(text) else None


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The mark shown by the first cell that only one mark explains. None if `1,234` leaves it open."""
    doubtful = False
    for cell in cells:
        if "," in cell or "." in cell:
            with_point, with_comma = number(cell, ".") is not None, number(cell, ",") is not None
            if with_point != with_comma:
                return "." if with_point else ","
            doubtful |= with_point and "," in cell
    return None if doubtful else "."


def doubtful_comma(cell: str) -> str:
    """What to say of a cell when `decimal_mark` cannot tell."""
    return (
        f"{cell!r} may have a decimal comma or a thousands separator, and no other cell settles it. "
        "Save the numbers with a decimal point and without separators."
    )
