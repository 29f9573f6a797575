"""What the report says differently for each kind of outcome."""

from oncosieve.report.outcomes.classes import ClassesView
from oncosieve.report.outcomes.quantities import QuantityView
from oncosieve.report.outcomes.survival import SurvivalView
from oncosieve.report.outcomes.view import View
from oncosieve.report.results import Results

__all__ = ["View", "view_of"]

_VIEWS: dict[str, type[View]] = {
    "binary": ClassesView,
    "multiclass": ClassesView,
    "continuous": QuantityView,
    "count": QuantityView,
    "survival": SurvivalView,
}


def view_of(results: Results) -> View:
    return _VIEWS[results.study.outcome.type](results)
