"""AnnData files: samples in `obs`, features in `var`, and values in `X` or a layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np

from oncosieve.data.arrays import CHUNK_CELLS, as_names, chunks
from oncosieve.data.block import Block
from oncosieve.data.labels import trimmed
from oncosieve.errors import InputError, suggest
from oncosieve.io import limits
from oncosieve.io.annotation import symbol_column
from oncosieve.io.excel import as_cell
from oncosieve.io.grid import single
from oncosieve.io.table import Request, wanted_places


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    if find_spec("anndata") is None:
        raise InputError(f"{path} needs the package anndata. Install it: pip install 'oncosieve[anndata]'")
    import h5py

    with limits.reading(path, "AnnData"), h5py.File(path, "r") as file:
        yield file


def h5ad_columns(path: str, axis: str = "obs") -> dict[str, list[str]]:
    """The ids under the empty name, then each column."""
    with _opened(path) as file:
        from anndata.io import read_elem

        index = file[axis][file[axis].attrs["_index"]]
        rows = len(index if hasattr(index, "shape") else index["values"])
        limits.check_limit(path, rows, limits.MOST_FEATURES, f"rows in `{axis}`")
        limits.check_limit(path, rows * len(file[axis]), limits.MOST_TEXT_CELLS, f"cells in `{axis}`")
        frame = read_elem(file[axis])
        columns = {"": frame.index} | {
            name: frame[name].astype(object).where(frame[name].notna(), "") for name in frame
        }
        return {trimmed(name): [trimmed(as_cell(value)) for value in column] for name, column in columns.items()}


class H5ad:
    def __init__(self, path: str, layer: str, request: Request) -> None:
        self.path, self._layer, self._request = path, layer, request
        self._samples = h5ad_columns(path)[""]
        self.notes: list[str] = []
        self.features: list[str] = []

    def samples(self, quickly: bool = False) -> list[str]:
        return self._samples

    def read(self) -> Block:
        var = h5ad_columns(self.path, "var")
        self.features = var[""]
        rows, columns = (
            wanted_places(var[""], self._request.features),
            wanted_places(self._samples, self._request.samples),
        )
        limits.check_shape(self.path, len(rows), len(columns))
        values = np.empty((len(rows), len(columns)), np.float32)
        with _opened(self.path) as file:
            from anndata.io import sparse_dataset

            choices = {"X": file.get("X"), **file.get("layers", {})}
            if (matrix := choices.get(name := self._layer or "X")) is None:
                others = [choice for choice in choices if choice != name]
                raise InputError(f"{self.path} has no matrix {name!r}; name a layer after `#`. {suggest(name, others)}")
            sparse = not hasattr(matrix, "shape")
            matrix = sparse_dataset(matrix) if sparse else matrix
            if matrix.shape != (len(self._samples), len(self.features)):
                raise ValueError("its matrix does not fit `obs` and `var`")
            if sparse and matrix.format == "csc":
                for part in chunks(len(rows), len(self._samples), 8 * CHUNK_CELLS):
                    values[part] = single(matrix[:, rows[part]].toarray()[columns].T)
            else:
                for part in chunks(len(columns), len(self.features), 32 * CHUNK_CELLS):
                    piece = matrix[columns[part]]
                    values[:, part] = single((piece.toarray() if sparse else piece).take(rows, axis=1)).T
        symbol = symbol_column(list(var))
        annotation = {} if symbol is None else {"symbol": as_names(list(var.values())[symbol])[rows]}
        return Block(values, as_names(var[""])[rows], as_names(self._samples)[columns], self.path, annotation)
