"""The methods by name. A new method is its own file and a line here."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from oncosieve.errors import suggest
from oncosieve.models.baseline import Baseline
from oncosieve.models.learner import Learner
from oncosieve.models.penalized.elastic_net import ElasticNet, Lasso
from oncosieve.models.penalized.ridge import Ridge
from oncosieve.models.svm.svm import Svm
from oncosieve.models.trees.random_forest import RandomForest

LEARNERS: dict[str, type[Learner]] = {
    learner.model_fields["method"].default: learner
    for learner in (
        Baseline,
        Lasso,
        ElasticNet,
        Ridge,
        RandomForest,
        Svm,
    )
}

DEFAULT_METHODS = ("lasso", "ridge", "random_forest", "svm")


def parse_learner(given: Any) -> Learner:
    if isinstance(given, Learner):
        return given
    if not isinstance(given, dict) or "method" not in given:
        raise ValueError(f"name the method, as in {{method: lasso}}. {suggest('', LEARNERS)}")
    method = str(given["method"])
    if method not in LEARNERS:
        raise ValueError(f"unknown method {method!r}. {suggest(method, LEARNERS)}")
    return LEARNERS[method].model_validate(given)


AnyLearner = Annotated[Learner, PlainValidator(parse_learner), PlainSerializer(Learner.plain)]
