"""The record of allocations: `records/<study>/allocations/draw_<number>.json`, each written once and never again.

A record holds the very text of its tables, so a later release, whose random numbers may differ, gives the same files.
"""

import hashlib
import json
import os
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path
from typing import Any

from oncosieve.design.allocation import allocate
from oncosieve.design.settings import Allocate, LabRequest
from oncosieve.design.specimens import Specimens, read_specimens
from oncosieve.errors import InputError, listed
from oncosieve.io.atomic import replacing
from oncosieve.io.results import print_table

FORMAT, FORMAT_VERSION = "oncosieve-allocation", 1
# How the sheet is found and read. Only what comes of that is compared.
_READING = {"samples", "id", "where", "group", "pair", "draw", "as_recorded"}


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _inputs(specimens: Specimens, request: LabRequest) -> dict[str, Any]:
    """All that the draw depends on. Settings at their defaults are left out, so a new setting outdates no record."""
    columns = {"ids": specimens.ids, "patients": specimens.people, "matched sets": specimens.units}
    columns |= {f"outcome {name}": column for name, column in specimens.outcome.columns().items()}
    columns |= {f"column {name}": texts for name, texts in specimens.texts.items()}
    return (
        request.model_dump(mode="json", exclude={"allocate", "outcome"})
        | request.allocate.model_dump(mode="json", exclude=_READING, exclude_defaults=True)
        | {f"the sheet's {name}": _digest(column.tolist()) for name, column in columns.items()}
    )


def _path(folder: Path, draw: int) -> Path:
    return folder / "allocations" / f"draw_{draw}.json"


def _read(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {record['format_version']}, and this oncosieve reads up to "
                f"{FORMAT_VERSION}. Upgrade oncosieve."
            )
        if _digest([record["inputs"], record["tables"]]) == record["sha256"]:
            return record
    except (ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{path}, the record of an allocation, is damaged or was edited. Restore it from a copy.")


def _refuse_changes(folder: Path, settings: Allocate, record: dict[str, Any], inputs: dict[str, Any]) -> None:
    changed = sorted(key for key in inputs | record["inputs"] if inputs.get(key) != record["inputs"].get(key))
    if changed and not settings.as_recorded:
        free = next(draw for draw in range(settings.draw, 1 << 20) if not _path(folder, draw).exists())
        raise InputError(
            f"{_path(folder, settings.draw)} records an allocation that the lab may have used, and these have "
            f"changed since: {listed(changed)}. Undo that; or, under `design.allocate`, say `as_recorded: true` to go "
            f"on with the recorded allocation, or `draw: {free}` to allocate afresh."
        )


def check_allocation(folder: Path, request: LabRequest, manifests: Path) -> None:
    """Before any job starts, and so before Snakemake removes the manifests that it means to write again."""
    inputs, path = _inputs(read_specimens(request), request), _path(folder, request.allocate.draw)
    if path.exists():
        _refuse_changes(folder, request.allocate, _read(path), inputs)
    elif manifests.exists() and not any(path.parent.glob("draw_*.json")):
        raise InputError(
            f"{manifests} holds an allocation, but its record in {path.parent} is gone. Restore the record or, if the "
            "lab never used those manifests, delete them."
        )
    elif request.allocate.as_recorded:
        raise InputError(
            f"`design.allocate.as_recorded` asks for {path}, which does not exist. Restore it from a copy."
        )


def recorded_allocation(folder: Path, request: LabRequest) -> dict[str, str]:
    """The text of each table, by name. It is drawn only if the record has no such draw."""
    specimens, path = read_specimens(request), _path(folder, request.allocate.draw)
    inputs = _inputs(specimens, request)
    if not path.exists():
        tables = {}
        for name, table in allocate(specimens, request).items():
            print_table(table, text := StringIO())
            tables[name] = text.getvalue()
        entry: dict[str, Any] = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "time": f"{datetime.now(UTC):%FT%TZ}",
        }
        entry |= {"sha256": _digest([inputs, tables]), "inputs": inputs, "tables": tables}
        with replacing(path) as unfinished, unfinished.open("w", encoding="utf-8") as stream:
            json.dump(entry, stream, indent=1)
            stream.flush()
            os.fsync(stream.fileno())  # or a power cut could leave the name without the content
    _refuse_changes(folder, request.allocate, record := _read(path), inputs)
    return dict(record["tables"])


def write_allocation(folder: Path, request: LabRequest, target: str | Path) -> None:
    tables = recorded_allocation(folder, request)
    with replacing(target) as unfinished:
        unfinished.mkdir()
        for name, text in tables.items():
            (unfinished / f"{Path(name).name}.tsv").write_text(text, encoding="utf-8", newline="")
