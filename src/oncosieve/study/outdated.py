"""Keeping earlier results from passing for current ones.

Snakemake leaves a file that no job makes any more, and those downstream of a job that failed. Both move to
`outdated/` when a run starts. Only files that an earlier run listed as its own are touched.
"""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from oncosieve.io.atomic import replacing

OUTDATED = "outdated"
LISTING = "work/outputs.json"


def set_aside(folder: Path, wanted: Iterable[str], remade: Iterable[str]) -> None:
    """`wanted` is every result of the present config, and `remade` what this run will write."""
    current, listing = _public(folder, wanted), folder / LISTING
    earlier = set(json.loads(listing.read_text())) if listing.exists() else set()
    for name in (earlier - current) | _public(folder, remade):
        if (folder / name).exists():
            _remove(folder, target := folder / OUTDATED / name)
            target.parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(target)
            _prune(folder, folder / name)
    with replacing(listing) as partial:
        partial.write_text(json.dumps(sorted(current)))


def drop_replaced(folder: Path, wanted: Iterable[str]) -> None:
    """After a run that succeeded, `outdated/` keeps only what has no successor."""
    for name in _public(folder, wanted):
        if (folder / name).exists():
            _remove(folder, folder / OUTDATED / name)


def _public(folder: Path, paths: Iterable[str]) -> set[str]:
    names = (Path(path).relative_to(folder) for path in paths if Path(path).is_relative_to(folder))
    return {name.as_posix() for name in names if name.parts[0] != "work"}


def _remove(folder: Path, path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    _prune(folder, path)


def _prune(folder: Path, gone: Path) -> None:
    for parent in gone.parents:
        if parent == folder or parent.is_symlink() or not parent.is_dir() or any(parent.iterdir()):
            return
        parent.rmdir()
