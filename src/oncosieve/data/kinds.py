"""Outcomes and responses, back from JSON."""

from typing import Any

import numpy as np

from oncosieve.data.classes import Classes, ClassResponse
from oncosieve.data.outcome import Outcome
from oncosieve.data.prediction import Response
from oncosieve.data.quantities import Continuous, Count, QuantityResponse
from oncosieve.data.survival import Survival, SurvivalResponse

_TYPES: dict[str, tuple[type[Outcome], type[Response]]] = {
    "binary": (Classes, ClassResponse),
    "multiclass": (Classes, ClassResponse),
    "continuous": (Continuous, QuantityResponse),
    "count": (Count, QuantityResponse),
    "survival": (Survival, SurvivalResponse),
}
CLASSES = ("binary", "multiclass")
ALL_OUTCOMES = tuple(_TYPES)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def outcome_from_plain(plain: dict[str, Any]) -> Outcome:
    others = {name: _frozen(value) for name, value in plain.items() if name != "arrays"}
    return _TYPES[plain["kind"]][0](**others, **{name: np.array(array) for name, array in plain["arrays"].items()})


def response_from_plain(plain: dict[str, Any]) -> Response:
    return _TYPES[plain["kind"]][1](**{name: _frozen(value) for name, value in plain.items()})
