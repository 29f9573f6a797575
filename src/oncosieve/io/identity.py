"""Ids are literal text. What only looks alike is explained, never matched."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from oncosieve.data.labels import bare

_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}\.?(?:[-./ ]+\d{{2,4}})?|{_MONTH}[-./ ]\d\d?"
    r"|(?:(?:19|20)\d\d-\d\d-\d\d|\d\d?[./]\d\d?[./](?:19|20)?\d\d)(?:[ T]0?0:00(?::00)?)?",
    re.IGNORECASE,
)


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def loose(name: str) -> str:
    """Without what R and spreadsheets change: case, punctuation, leading zeros, an X before a digit, a `.0`."""
    return re.sub(r"^x(?=\d)|(?:(?<=^x)|(?<!\d))0+(?=\d)", "", bare(re.sub(r"(?i)\.(?:0|cel|bam)(?:\.gz)?$", "", name)))


def near_matches(absent: Iterable[str], unused: Iterable[str]) -> str:
    """A sentence on the absent ids that resemble unused ones, or nothing."""
    spelled = {loose(name): name for name in unused}
    pairs = [f"{name!r} and {spelled[loose(name)]!r}" for name in absent if loose(name) in spelled]
    if not pairs:
        return ""
    return (
        f" {len(pairs):,} differ only in spelling, as do {'; '.join(pairs[:3])}. Ids must match exactly, and R and "
        "spreadsheets often change their dashes, spaces and leading zeros."
    )


def date_like(names: Sequence[str]) -> list[str]:
    """What a spreadsheet makes of genes such as MARCH1 and SEPT2: dates, or among symbols their serial numbers."""
    digits = [name for name in names if name.isdigit()]
    serials = [name for name in digits if len(name) == 5 and "35000" < name < "55000"]
    return sorted({*filter(_DATE.fullmatch, names), *(serials if 20 * len(digits) <= len(names) else ())})
