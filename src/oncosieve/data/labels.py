"""When two spellings are the same label."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from oncosieve.data.arrays import Names, as_names

# Not `none`, `-` or `unknown`, which may well be classes. The bracketed ones and `'--` are TCGA's.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "nan", "null", "<na>", ".", "?", "missing", "--", "'--", "---"}
    | {"not available", "[not available]", "[not applicable]", "[not evaluated]", "[unknown]"}
)
_TRUTHS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def trimmed(text: str) -> str:
    """An id as it looks: without blanks around it, and with one encoding for each accent."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")
    return text.strip().strip("\0")


def folded(label: str) -> str:
    """Without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", label).split()).casefold()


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
