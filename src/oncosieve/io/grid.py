"""Rows of cells under a header, whichever format they came from."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from oncosieve.data.arrays import Floats, Matrix
from oncosieve.data.labels import bare, folded, is_missing, trimmed
from oncosieve.errors import InputError, listed
from oncosieve.io import limits
from oncosieve.io.delimited import HEAD_CHARACTERS, HEAD_ROWS, LEAST_HEAD_ROWS, Row
from oncosieve.io.identity import ID_HEADINGS
from oncosieve.io.numbers import BadCell, NumberStyle, is_number, is_text

_BATCH_CELLS = 1 << 16  # few enough that the temporaries of one batch reuse the memory of the last
_ID_LIKE = {*ID_HEADINGS, "gene", "name", "symbol"}


def single(values: Floats) -> Matrix:
    """What is too large becomes infinite, and is refused later with its place."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32, copy=False)


@dataclass(eq=False)
class Grid:
    path: str
    header: list[str]
    head: list[list[str]]
    """The first rows under the header, as wide as it is."""
    body: Callable[[], Iterator[Row]]
    notes: list[str] = field(default_factory=list)
    first_sample: int | None = None
    """Where the format says so: features are in rows, with ids first, and samples start at this column."""

    def rows(self) -> Iterator[Row]:
        width = len(self.header)
        for count, row in enumerate(self.body(), 1):
            if count > limits.MOST_FEATURES:
                limits.check_shape(self.path, count, 0)
            if (cells := row.width) == width:
                yield row
            elif cells > width and not any(map(str.strip, row.cells[width:])):
                rest = row.around(len(row.first), cells - width)[1] if len(row.first) < width else None
                yield row._replace(first=row.first[:width], rest=rest)
            elif not row.cells[0].startswith("#"):
                raise InputError(
                    f"{self.path}, line {row.line:,} ({row.cells[0][:40]!r}) has {cells:,} cells, but the header has "
                    f"{width:,}. Look there for a stray or lost separator, a footnote, or a file cut short."
                )

    def texts(self, columns: Sequence[int]) -> list[list[str]]:
        return self.read(columns, [])[0]

    def read(
        self, texts: Sequence[int], numbers: Sequence[int], only: Set[str] | None = None
    ) -> tuple[list[list[str]], Matrix]:
        """Columns `texts` of every row, and `numbers` (ascending) of the rows whose first text is in `only`."""
        start, stop = (min(numbers), max(numbers) + 1) if numbers else (max(texts) + 1, len(self.header))
        after = len(self.header) - stop
        split_all = start >= stop or any(start <= column < stop for column in texts)
        columns: list[list[str]] = [[] for _ in texts]
        parser = _Numbers(self, numbers)
        for row in self.rows():
            before, middle, last = (row.cells, None, []) if split_all else row.around(start, after)
            for found, column in zip(columns, texts, strict=True):
                found.append(trimmed(before[column] if column < len(before) else last[column - stop]))
            if numbers and (only is None or columns[0][-1] in only):
                parser.add(row, columns[0][-1], middle)
        return columns, parser.finish()


class _Numbers:
    """Parses rows a batch at a time, in the quickest way that the batch allows."""

    def __init__(self, grid: Grid, columns: Sequence[int]) -> None:
        self._grid, self._columns = grid, columns
        self._offsets = np.array(columns, np.int64) - min(columns, default=0)
        self._span = int(self._offsets.max(initial=0)) + 1
        self._style = NumberStyle()
        self._batch: list[tuple[Row, str, str | None]] = []
        self._values = bytearray()  # grows in place, where a list of arrays would need joining
        # Once it has freed a large block, glibc stops handing each batch's temporaries back to the system.
        bytes(1 << 24)

    def add(self, row: Row, name: str, joined: str | None) -> None:
        self._batch.append((row, name, joined))
        if len(self._batch) * len(self._grid.header) >= _BATCH_CELLS:
            self._flush()

    def finish(self) -> Matrix:
        self._flush()
        return np.frombuffer(self._values, np.float32).reshape(-1, max(len(self._columns), 1))

    def _flush(self) -> None:
        if self._batch:
            self._values += self._parse().data
            self._batch.clear()
            limits.check_limit(self._grid.path, len(self._values) // 4, limits.MOST_VALUES, "values", "Filter it.")

    def _parse(self) -> Matrix:
        style, separator = self._style, self._batch[0][0].separator
        style.semicolons = separator == ";"
        joined = [text for _, _, text in self._batch if text is not None]
        if len(joined) == len(self._batch):
            values = style.read_plain(separator.join([*joined, ""]), separator, len(joined) * self._span)
            if values is not None:
                whole = len(self._columns) == self._span
                return values if whole else values.reshape(-1, self._span).take(self._offsets, axis=1)
        cells = [cell for row, _, _ in self._batch for cell in map(row.cells.__getitem__, self._columns)]
        text = "\n".join([*cells, ""])
        if not style.mark and ("," in text or style.semicolons):
            style.learn(cells)
        try:
            values = style.read_plain(text, "\n", len(cells))
            return single(style.read(cells)) if values is None else values
        except BadCell as bad:
            place, column = divmod(bad.index, len(self._columns))
            row, name, _ = self._batch[place]
            heading = self._grid.header[self._columns[column]]
            raise InputError(f"{self._grid.path}, line {row.line:,} ({name!r}), column {heading!r}: {bad}") from None


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _extent(cells: list[str]) -> int:
    return len(cells) - sum(1 for _ in takewhile("".__eq__, reversed(cells)))


def _header_place(rows: list[list[str]], expected: Set[str], numeric: bool) -> int:
    """Titles are narrower than the table. Among the wide rows at the top, the expected names decide."""
    widest = max(map(_filled, rows))
    unnamed_ids = numeric and widest == 2  # as when R writes one sample
    first = next(
        place for place, cells in enumerate(rows) if 2 * _filled(cells) + (unnamed_ids or not cells[0]) > widest
    )

    def wordy(place: int) -> bool:
        return not any(map(is_number, rows[place]))

    if numeric:
        run = list(takewhile(wordy, range(first, min(first + LEAST_HEAD_ROWS, len(rows) - 1))))
        first = max(run, key=lambda place: _filled(rows[place]) - sum(map(is_missing, rows[place][1:])), default=first)
    wanted = set(map(folded, expected))

    def merit(place: int) -> tuple[int, bool, bool]:
        # Under a table's header, an expected name in the first column is the id of a row.
        names = set(map(folded, rows[place][numeric:]))
        hits = len(wanted & names) if place <= first or wordy(place) or names == wanted else 0
        # cBioPortal repeats its headings in the comments above them.
        return hits, place >= first, hits > 0 and not rows[place][0].startswith("#")

    best = max(range(min(first + (3 if numeric else LEAST_HEAD_ROWS), len(rows))), key=merit)
    return best if best >= first or wordy(best) or not merit(first)[0] else first


def find_grid(path: str, source: Callable[[], Iterator[Row]], expected: Set[str], numeric: bool) -> Grid:
    """The table under any titles. `expected` are names that its header may hold; `numeric`, whether it is a matrix."""
    lines, rows, size = [], [], 0
    for row in source():
        limits.check_limit(path, row.width - 1, limits.MOST_FEATURES, "columns", "Filter or split the table.")
        if any(cells := [cell.strip() for cell in row.cells]):
            lines.append(row.line)
            rows.append(cells)
            size += 8 * len(cells)
        if len(rows) >= HEAD_ROWS or (size > HEAD_CHARACTERS and len(rows) >= LEAST_HEAD_ROWS):
            break
    if len(rows) < 2 or (place := _header_place(rows, expected, numeric)) == len(rows) - 1:
        raise InputError(f"{path} has no rows of data under a header. Export it again.")
    header, head = list(map(trimmed, rows[place])), rows[place + 1 :]
    named = _extent(header)
    if 2 * sum(len(cells) > named for cells in head) > len(head):
        # R leaves out the heading of the row names, and a spreadsheet then pads that header at its end.
        beyond = any(_extent(cells) == named + 1 for cells in head)
        if (numeric and header[0] in expected) or (beyond and len(header) < min(map(len, head))):
            # R's first heading may well be `gene`, but then it stands over names or beside row numbers.
            plausible = any(map(is_text, (cell for cells in head for cell in cells[1:2])))
            if bare(header[0]) in _ID_LIKE and not plausible and not all(cells[0].isdigit() for cells in head):
                raise InputError(
                    f"{path}: the rows have one cell more than the header. Look for a lost heading, or for decimal "
                    "commas between commas."
                )
            header, named = ["", *header], named + 1
    header = header[: max(named, *map(_extent, head))]
    head = [cells[: len(header)] + [""] * (len(header) - len(cells)) for cells in head]
    titles = [" ".join(filter(None, cells[:20])) for cells in rows[:place]]
    notes = [f"{path}: skipped above the header: {listed(titles, most=3)}."] if titles else []
    return Grid(path, header, head, lambda: (row for row in source() if row.line > lines[place]), notes)
