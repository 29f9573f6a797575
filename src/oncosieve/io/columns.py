"""Tables that pass between jobs: in full precision, and without pickle."""

import json
from pathlib import Path

import numpy as np

from oncosieve.data.arrays import as_names
from oncosieve.io.atomic import replacing
from oncosieve.io.results import Table


def save_columns(table: Table, path: str | Path) -> None:
    stored = {
        name: np.frombuffer(json.dumps(column.tolist()).encode(), np.uint8) if column.dtype == object else column
        for name, column in table.items()
    }
    with replacing(path) as partial, partial.open("wb") as stream:
        np.savez(stream, **stored)  # type: ignore[arg-type]


def load_columns(path: str | Path) -> Table:
    with np.load(path) as stored:
        return {
            name: as_names(json.loads(column.tobytes())) if column.dtype == np.uint8 else column
            for name, column in stored.items()
        }
