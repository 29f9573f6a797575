"""The one error that users are meant to read, and the phrases its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Something the user can mend. The message names the file, the place and the fix."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:80]) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence offering the nearest choice, or else listing them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(wrong.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listed(by_folded.values(), most=20)}." if by_folded else "Remove it."
