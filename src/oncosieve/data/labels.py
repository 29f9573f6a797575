"""When two spellings are the same label."""

from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", ".", "?", "missing"})
_TRUTHS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def folded(label: str) -> str:
    """Without its letter case and stray spaces."""
    return " ".join(label.split()).casefold()


def is_missing(label: str) -> bool:
    return folded(label) in MISSING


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
