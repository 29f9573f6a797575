"""The section on other estimates of risk, the permutation test and the learning curve."""

from oncosieve.report.parts import Section
from oncosieve.report.results import Results


def findings(results: Results) -> list[tuple[str, str]]:
    """Topics and sentences for the verdict."""
    return []


def section(results: Results) -> Section | None:
    return None
