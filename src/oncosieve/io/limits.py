"""How much is read, and the refusal of files that are too large or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager

from oncosieve.errors import InputError

MOST_SAMPLES = 30_000  # trees rank samples in 16 bits
MOST_FEATURES = 5_000_000
MOST_VALUES = 2_500_000_000
MOST_SHEET_ROWS = 1_000_000
MOST_TEXT_CELLS = 20_000_000  # of a sample sheet
MOST_LINE_CHARACTERS = 128_000_000
MOST_BLANK_LINES = 1_100_000  # a spreadsheet may export all of its 1,048,576 rows
MOST_WORKBOOK_BYTES = 512_000_000
MOST_WORKSHEET_CELLS = 12_000_000
# Tables pack 2 to 50 times, and endless repetition 300 times or more. Small files may pack as well as they like.
MOST_EXPANSION, FREE_EXPANSION_BYTES = 200, 2_000_000


def check_limit(path: str, count: int, most: int, what: str, fix: str = "Check that it is the right file.") -> None:
    if count > most:
        raise InputError(f"{path} has more than {most:,} {what}, which is the limit. {fix}")


def check_shape(path: str, features: int, samples: int) -> None:
    check_limit(path, samples, MOST_SAMPLES, "samples", "Choose fewer in the sample sheet.")
    check_limit(path, features, MOST_FEATURES, "features", "Filter or split the table.")
    check_limit(path, features * samples, MOST_VALUES, "values", "Filter or split the table.")


@contextmanager
def reading(path: str, kind: str) -> Iterator[None]:
    """Around a library's reader, which may raise anything at a damaged file; a Rust panic is not even an Exception."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read as {kind} ({cause}). Export or download it again.") from None
