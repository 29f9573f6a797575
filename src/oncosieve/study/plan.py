"""What the workflow needs to know to lay out its jobs, and to rerun them when it should."""

from pathlib import Path

from oncosieve.digest import source_digest
from oncosieve.io.sources import CohortSource
from oncosieve.study.config import Study

# A job costs about a second to start, so repeats share a job until it has about this much input to work through.
BYTES_WORTH_A_JOB = 3_000_000

_READING = ("core", "data", "io", "stats", "quality")
_SCREENING = (*_READING, "fitting", "normalize", "screen")
_MODELLING = (*_SCREENING, "models", "risk")


def source_digests() -> dict[str, str]:
    """For each kind of rule, a digest of the library code that it can reach."""
    parts = {"reading": _READING, "screening": _SCREENING, "modelling": _MODELLING}
    parts["reporting"] = (*_MODELLING, "study", "report")
    return {kind: source_digest(*packages) for kind, packages in parts.items()}


def file_stamps(source: CohortSource) -> dict[str, list[int]]:
    """Snakemake sees only an input that is newer. These also differ when an older file takes its place."""
    return {path: [(status := Path(path).stat()).st_size, status.st_mtime_ns] for path in source.files}


def repeat_batches(study: Study) -> list[str]:
    """The repeats of each cross-validation job, as `first-last`."""
    size = sum(Path(path).stat().st_size for path in study.cohorts.discovery.features.values())
    together, repeats = max(1, BYTES_WORTH_A_JOB // max(size, 1)), study.risk.repeats
    return [f"{first}-{min(first + together - 1, repeats)}" for first in range(1, repeats + 1, together)]
