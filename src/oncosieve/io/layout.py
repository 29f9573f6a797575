"""Which way round a grid lies, where its ids are, and which of its columns hold measurements."""

from collections.abc import Set
from functools import cached_property
from pathlib import Path

from oncosieve.data.arrays import as_names
from oncosieve.data.block import Block
from oncosieve.data.labels import bare, folded, trimmed
from oncosieve.errors import InputError, listed, suggest
from oncosieve.io.annotation import SYMBOLS, symbol_column
from oncosieve.io.grid import Grid
from oncosieve.io.identity import loose
from oncosieve.io.numbers import is_number, is_text
from oncosieve.io.table import Request

_QUICK_BYTES = 32_000_000
_IDS = {"id", "idref", "feature", "featureid", "geneid", "probe", "probeid", "probesetid", "sample", "sampleid"}
# Beside samples, these are not samples, though they may hold numbers.
_ABOUT_FEATURES = {
    *SYMBOLS,
    *("name", "description", "geneid", "entrez", "entrezid", "entrezgene", "entrezgeneid", "length", "genelength"),
    *("chr", "chrom", "chromosome", "start", "end", "strand", "pos", "position", "mz", "rt"),
}
_PLINK_RAW = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


def _counts_rows(cells: list[str]) -> bool:
    return any(cells == [str(row + start) for row in range(len(cells))] for start in (0, 1))


class GridTable:
    """Features in rows or in columns. The sheet's ids decide, or else the names of the wanted features."""

    def __init__(self, grid: Grid, request: Request) -> None:
        self._grid, self._request = grid, request
        self.path, self.notes, self.size = grid.path, grid.notes, 0
        self._in_rows = self._features_in_rows()
        self._across, self._down = request.samples, request.features
        if not self._in_rows:
            self._across, self._down = self._down, self._across

    def _column(self, column: int) -> list[str]:
        return [cells[column] for cells in self._grid.head]

    def _is_text(self, column: int) -> bool:
        head = self._grid.head
        return not any(is_number(cells[column]) for cells in head) and any(is_text(cells[column]) for cells in head)

    def _features_in_rows(self) -> bool:
        grid, request = self._grid, self._request
        if grid.first_sample or request.features_in:
            return bool(grid.first_sample) or request.features_in == "rows"
        if not (known := request.listed or request.features):
            return True
        across = known.intersection(grid.header)
        if not across:  # ids that nearly match are explained later, once it is clear where they are
            near = set(map(loose, known))
            in_header = sum(loose(name) in near for name in grid.header[1:]) * len(grid.head)
            in_header -= sum(loose(name) in near for name in self._column(0)) * len(grid.header)
            samples_across = in_header > 0 and not known.intersection(self._column(self._usual_id(set())))
            return samples_across == bool(request.listed)
        first = self._usual_id(set())
        if all(map(is_number, across)) or known.intersection(self._column(first)):
            down = known.intersection(grid.texts([first])[0])
            if len(down) == len(across):
                raise InputError(
                    f"{self.path} has the ids {listed(sorted(across), most=3)} both in its header and in its first "
                    "column. Say `features_in: rows` or `columns` for this cohort, or give the samples other ids."
                )
            if len(down) > len(across):
                return not request.listed
        return bool(request.listed)

    def _usual_id(self, measured: Set[str]) -> int:
        """The first column, unless it is empty, numbers the rows or holds measurements."""
        header = self._grid.header
        free = (column for column, name in enumerate(header) if name not in measured and any(self._column(column)))
        if (first := next(free, None)) is None or (first and header[0] in measured and is_number(header[first])):
            raise InputError(f"{self.path} has no column of ids. Put them in its first column.")
        cells = self._column(first)
        counter = _counts_rows(cells)
        fractions = any(is_number(cell) and not cell.isdigit() for cell in cells)
        if bare(header[first]) in _IDS or not (counter or fractions or header[0] in measured):
            return first
        rest = [column for column in free if bare(header[column]) in _IDS or self._is_text(column)]
        if counter:  # a column of classes beside samples called 1, 2, 3 is no column of ids
            rest = [column for column in rest if 2 * len(set(self._column(column))) > len(cells) + 2 * (len(cells) > 2)]
        elif self._is_text(first):
            rest.insert(0, first)
        elif not rest and header[0] in measured and self._in_rows:
            raise InputError(f"{self.path} has no column of ids. Put them in its first column.")
        return min(rest, key=lambda column: bare(header[column]) not in _IDS, default=first)

    @cached_property
    def _id(self) -> int:
        grid, request = self._grid, self._request
        if request.feature_id and self._in_rows:
            if folded(request.feature_id) not in (names := list(map(folded, grid.header))):
                wrong = request.feature_id
                raise InputError(f"{self.path} has no column {wrong!r} for `feature_id`. {suggest(wrong, grid.header)}")
            return names.index(folded(request.feature_id))
        usual = 0 if grid.first_sample else self._usual_id((request.listed if self._in_rows else self._across) or set())
        known = request.features if self._in_rows else request.listed
        if not known or known.issuperset(map(trimmed, self._column(usual))):
            return usual
        others = [
            column
            for column, name in enumerate(grid.header)
            if column != usual and (bare(name) in _IDS or name == "IID" or self._is_text(column))
        ][:20]
        if not others:
            return usual
        hits = [len(known.intersection(ids)) for ids in grid.texts([usual, *others])]
        return [usual, *others][hits.index(max(hits))]

    @cached_property
    def _kinds(self) -> tuple[list[int], list[int]]:
        """The columns of measurements, wanted or not, and those that hold text although nothing says they should."""
        header, request = self._grid.header, self._request
        ignored = set(map(folded, request.ignore))
        start = self._grid.first_sample or (6 if header[:6] == _PLINK_RAW else 0)
        named = (request.listed if self._in_rows else request.features) or frozenset()
        measured, wordy = [], []
        for column, name in enumerate(header[start:], start):
            if column == self._id or (ignored and folded(name) in ignored):
                continue
            if name in named or self._grid.first_sample:
                measured.append(column)
            elif (self._in_rows and bare(name) in _ABOUT_FEATURES) or (not name and column < self._id):
                continue
            elif self._is_text(column) or not (name or any(self._column(column))):
                wordy.append(column)
            elif column or not _counts_rows(self._column(column)):
                measured.append(column)
        return measured, wordy

    def samples(self, quickly: bool = False) -> list[str] | None:
        if self._in_rows:
            return [self._grid.header[column] for column in self._kinds[0]]
        if quickly and Path(self.path).stat().st_size > _QUICK_BYTES:
            return None
        return self._row_ids

    @cached_property
    def _row_ids(self) -> list[str]:
        return self._grid.texts([self._id])[0]

    def read(self) -> Block:
        grid, header = self._grid, self._grid.header
        measured, wordy = self._kinds
        numbers = [column for column in measured if self._across is None or header[column] in self._across]
        if self._across is None:
            self._check_header(numbers)
        doubtful = wordy if self._across is None else []
        others = {column: header[column] for column in sorted({*range(len(header))} - {self._id, *measured})}
        symbol = symbol_column(list(others.values()), ["description"]) if self._in_rows else None
        extra = [] if symbol is None else [list(others)[symbol]]
        (ids, *texts), values = grid.read([self._id, *doubtful, *extra], numbers, self._down)
        for column, cells in zip(doubtful, texts, strict=False):
            if any(map(is_number, cells)):
                raise InputError(
                    f"{self.path}, column {header[column] or column + 1!r} has both numbers and text or no heading: "
                    f"{listed(dict.fromkeys(cells), most=4)}. Correct it, or list it under `ignore`."
                )
        if any(others.values()) or self._id:
            passed = f" Not measurements: the columns {listed(filter(None, others.values()))}." * any(others.values())
            self.notes.append(f"{self.path}: ids are from column {self._id + 1} ({header[self._id]!r}).{passed}")
        kept = [row for row, name in enumerate(ids) if self._down is None or name in self._down]
        down, across = as_names(ids)[kept], as_names(header[column] for column in numbers)
        values = values.reshape(len(down), len(across))
        if not self._in_rows:
            self.size, self._row_ids = len(measured), ids
            return Block(values.T, across, down, self.path)
        self.size, annotation = len(ids), {}
        # A description serves only where it is short enough to be a symbol, as in many GCT files.
        if extra and (bare(header[extra[0]]) in SYMBOLS or max(map(len, texts[-1])) <= 30):
            annotation["symbol"] = as_names(texts[-1])[kept]
        return Block(values, down, across, self.path, annotation)

    def _check_header(self, numbers: list[int]) -> None:
        """Where every column of numbers is taken, nothing else vouches for its heading."""
        header, first = self._grid.header, self._grid.head[0]
        if not numbers:
            raise InputError(f"{self.path} has no column of numbers. Code its values as numbers, with ids beside them.")
        if unnamed := [column + 1 for column in numbers if not header[column]]:
            raise InputError(f"{self.path}, column {unnamed[0]:,} has values but no heading. Name it, or delete it.")
        if first[self._id] not in (self._down or ()) and all(is_text(first[column]) for column in numbers):
            raise InputError(
                f"{self.path} has a second header row, with {listed(first, most=3)}. Keep only the one with the ids."
            )
