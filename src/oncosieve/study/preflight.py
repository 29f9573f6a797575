"""Checks of the sample sheets and the tables' ids, made before any job starts."""

from oncosieve.io.ingest import read_samples
from oncosieve.quality.confounding import check_batches
from oncosieve.quality.sufficiency import check_size
from oncosieve.study.config import Study


def check_inputs(study: Study) -> None:
    discovery = read_samples(study.ingest(study.cohorts.discovery), discovery=True)
    column = study.outcome.column or study.outcome.event
    check_size(discovery, f"{discovery.origin}, column {column!r}")
    if study.columns.batch:
        check_batches(discovery, study.columns.batch)
    for source in study.cohorts.validation.values():
        cohort = read_samples(study.ingest(source), discovery=False)
        cohort.outcome.as_seen_by(discovery.outcome.response, cohort.origin)
