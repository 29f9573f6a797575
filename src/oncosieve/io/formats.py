"""Which reader a file needs. Its first bytes decide, where its format has a signature."""

from collections.abc import Set
from functools import partial
from itertools import islice
from pathlib import Path

from oncosieve.errors import InputError
from oncosieve.io import limits
from oncosieve.io.delimited import read_rows
from oncosieve.io.excel import worksheet_rows
from oncosieve.io.gct import gct_grid
from oncosieve.io.geo import geo_grid
from oncosieve.io.grid import Grid, find_grid
from oncosieve.io.h5ad import H5ad
from oncosieve.io.layout import GridTable
from oncosieve.io.parquet import ParquetGrid
from oncosieve.io.plink import Plink
from oncosieve.io.sources import file_and_part
from oncosieve.io.table import FeatureTable, Request
from oncosieve.io.text import read_lines

_SIGNATURES = {b"PAR1\x15": "parquet", b"\x89HDF": "h5ad", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_SUFFIXES = {".bed": "plink", ".fam": "fam", ".cls": "cls"}
_OTHERS = {".rds", ".rda", ".rdata", ".sav", ".dta", ".vcf", ".pgen", ".bim", ".cel", ".zip", ".tar", ".pdf"}


def check_files(paths: list[str], fix: str) -> None:
    for path in paths:
        if not Path(path).is_file():
            fault = "is not a plain file" if Path(path).exists() else "does not exist"
            plink = f" For PLINK, give {path}.bed." * Path(f"{path}.bed").is_file()
            raise InputError(f"{path} {fault}. {fix}; paths start at {Path.cwd()}.{plink}")


def format_of(path: str) -> str:
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    if suffix in _OTHERS:
        raise InputError(f"{path}: {suffix} files are not read. Give a TSV, CSV, Excel or Parquet table, or a .bed.")
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    with limits.reading(path, "a table"), Path(path).open("rb") as file:
        start = file.read(8)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if not start:
        raise InputError(f"{path} is empty. Export or download it again.")
    first = next((line for _, line in islice(read_lines(path), 100) if line.strip()), "").lstrip('"')
    return "geo" if first.startswith(("!Series_", "!Sample_")) else "gct" if first[:4] in {"#1.2", "#1.3"} else "text"


def open_grid(location: str, expected: Set[str], numeric: bool) -> Grid:
    path, part = file_and_part(location)
    match format_of(path):
        case "text":
            return find_grid(path, partial(read_rows, path), expected, numeric)
        case "workbook":
            return find_grid(location, worksheet_rows(path, part, expected), expected, numeric)
        case "parquet":
            return ParquetGrid(path)
        case "gct" if numeric:
            return gct_grid(path)
        case "geo" if numeric:
            return geo_grid(path)
    raise InputError(
        f"{path} is not the kind of table needed here. Check which file is `features` and which `samples`."
    )


def open_table(location: str, request: Request) -> FeatureTable:
    path, part = file_and_part(location)
    match format_of(path):
        case "plink":
            return Plink(path, request)
        case "h5ad":
            return H5ad(path, part, request)
    return GridTable(open_grid(location, request.listed or request.features or set(), numeric=True), request)
