"""From a file, compressed or not, to numbered lines."""

import bz2
import codecs
import gzip
import lzma
import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder
from pathlib import Path
from typing import Any

from oncosieve.errors import InputError
from oncosieve.io import limits

_BLOCK_BYTES = 1 << 16
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp932", "gb18030", "cp949", "cp950"]


def _blocks(path: str) -> Iterator[bytes]:
    with limits.reading(path, "text"), Path(path).open("rb") as file:
        start, total = file.peek(8), 0
        with next((unpack(file) for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), file) as stream:
            while block := stream.read(_BLOCK_BYTES):
                total += len(block)
                if stream is not file and total > limits.FREE_EXPANSION_BYTES + limits.MOST_EXPANSION * file.tell():
                    raise InputError(
                        f"{path} expands to more than {limits.MOST_EXPANSION} times its size, which is the limit. "
                        "If it really is a table, unpack it first."
                    )
                # End between characters, unless this is UTF-16, where an even length does that.
                yield block if b"\0" in block else block + stream.readline(limits.MOST_LINE_CHARACTERS // 100)


def _encoding(block: bytes, path: str) -> str:
    from charset_normalizer import from_bytes

    # Only whole words can tell one code page from the next. A few accents among numbers are taken to be Western.
    if b"\0" not in block and any(len(set(run)) > 2 for run in re.findall(rb"[\x80-\xff]{4,}", block)):
        sample, pages = b" ".join(re.findall(rb"[\x80-\xff][0-9@-\xff]*", block)), ["utf_8", *_OTHER_SCRIPTS]
    else:
        sample, pages = block, ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(sample, cp_isolation=pages, threshold=100, preemptive_behaviour=False)
    possible = [name for match in matches for name in match.could_be_from_charset]
    if not possible:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or a Windows code page. Save it as a table in UTF-8.")
    return min(possible, key=lambda name: not name.startswith("utf"))


def read_lines(path: str) -> Iterator[tuple[int, str]]:
    """Without their ends, whichever system wrote them."""
    decoder, newlines = None, IncrementalNewlineDecoder(None, translate=True)
    unfinished: list[str] = []
    count = length = 0
    for block in _blocks(path):
        if decoder is None and not block.isascii():
            decoder = codecs.getincrementaldecoder(_encoding(block, path).replace("utf_8", "utf_8_sig"))()
        try:
            text = newlines.decode(decoder.decode(block) if decoder else block.decode("ascii"))
        except UnicodeError:
            raise InputError(f"{path} changes its encoding after line {count + 1:,}. Save it as UTF-8.") from None
        if not count and text[:1000].count("\0") > 3:
            raise InputError(f"{path} is not a text table. If it is an archive, unpack it; otherwise save it as TSV.")
        *lines, rest = text.split("\n")
        if lines:
            lines[0], unfinished, length = "".join([*unfinished, lines[0]]), [], 0
            yield from enumerate(lines, count + 1)
            count += len(lines)
        unfinished.append(rest)
        limits.check_limit(path, length := length + len(rest), limits.MOST_LINE_CHARACTERS, "characters in a line")
    if length:
        yield count + 1, "".join(unfinished)
