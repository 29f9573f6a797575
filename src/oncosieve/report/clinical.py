"""The section on what the predictions are worth in the clinic."""

from oncosieve.report import added_value, probabilities
from oncosieve.report.parts import Section
from oncosieve.report.results import Results


def section(results: Results) -> Section | None:
    if not results.model_names:
        return None
    return Section("Clinical value", [*added_value.parts(results), *probabilities.parts(results)])
