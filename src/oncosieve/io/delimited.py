"""Tab- and comma-separated text, gzipped or not."""

import csv
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from oncosieve.data.arrays import as_names
from oncosieve.data.block import Block
from oncosieve.errors import InputError


def _separator(path: str) -> str:
    return "," if ".csv" in Path(path.lower()).suffixes else "\t"


def read_rows(path: str) -> Iterator[list[str]]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig", newline="") as stream:
        for row in csv.reader(stream, delimiter=_separator(path)):
            if any(row):
                yield [cell.strip() for cell in row]


def read_matrix(path: str) -> Block:
    """Features in rows, with their ids in the first column."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    header = next(read_rows(path))
    try:
        table = arrow_csv.read_csv(
            path,
            arrow_csv.ReadOptions(block_size=1 << 24),
            arrow_csv.ParseOptions(delimiter=_separator(path)),
            arrow_csv.ConvertOptions(column_types={name: pa.float32() for name in header} | {header[0]: pa.string()}),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: {error}. Correct that cell, or leave it empty.") from None
    values = np.stack([column.to_numpy() for column in table.columns[1:]], axis=1)
    return Block(values, as_names(table.column(0).to_pylist()), as_names(header[1:]), path)
