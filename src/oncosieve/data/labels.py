"""When two spellings are the same label. Ids are literal: those that only look alike are explained, not matched."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from oncosieve.data.arrays import Names, as_names

# Not `none`, `-` or `unknown`, which may well be classes. The bracketed ones and `'--` are TCGA's.
MISSING = frozenset(
    {"", "na", "n/a", "n.a", "#n/a", "#na", "nan", "null", "<na>", ".", "?", "missing", "--", "'--", "---"}
    | {"not available", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]"}
)
_TRUTHS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def trimmed(text: str) -> str:
    """An id as it looks: without blanks around it, and with one encoding for each accent."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")
    return text.strip().strip("\0")


def folded(label: str) -> str:
    """Without its letter case, stray spaces and a full stop after a word."""
    text = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def bare(name: str) -> str:
    """Only its letters and digits, so that `Gene Symbol` is `gene_symbol`."""
    return "".join(filter(str.isalnum, name)).casefold()


def is_missing(label: str) -> bool:
    return folded(label) in MISSING


def one_spelling(cells: Names) -> Names:
    """Each label in its commonest spelling, whatever the letter case and spaces."""
    ranked = sorted(Counter(cells).items(), key=lambda entry: (-entry[1], entry[0]), reverse=True)
    chosen = {folded(label): " ".join(label.split()) for label, _ in ranked}
    return as_names(chosen[folded(cell)] for cell in cells)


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


def _as_yaml_reads(label: str) -> str | float:
    try:
        return float(label)
    except ValueError:
        return _TRUTHS.get(folded(label), folded(label))


def spellings(wanted: str, labels: Iterable[str]) -> set[str]:
    """The labels that a value in the config means. YAML turns `no` into false and `01` into 1."""
    distinct = set(labels)
    return {label for label in distinct if folded(label) == folded(wanted)} or {
        label for label in distinct if _as_yaml_reads(label) == _as_yaml_reads(wanted)
    }
