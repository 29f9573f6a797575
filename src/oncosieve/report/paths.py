"""The section on how each model was tuned, and how stable its features are."""

from oncosieve.report.parts import Section
from oncosieve.report.results import Results


def section(results: Results) -> Section | None:
    return None
