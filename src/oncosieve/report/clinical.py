"""The section on what the predictions are worth in the clinic."""

from oncosieve.report.parts import Section
from oncosieve.report.results import Results


def section(results: Results) -> Section | None:
    return None
