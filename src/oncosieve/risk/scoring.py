"""A locked model on new files."""

from oncosieve.io.ingest import read_features
from oncosieve.io.results import Table, stack
from oncosieve.io.sheet import read_sheet
from oncosieve.io.sources import CohortSource
from oncosieve.models.locked import load_model


def score_files(model_path: str, features: list[str], samples: str | None) -> Table:
    model = load_model(model_path)
    ids = read_sheet(CohortSource(features={}, samples=samples)).ids if samples else None
    block = read_features(features[0], ids, samples or "")
    prediction = model.predict({next(iter(model.chains), ""): block})
    return stack([{"sample": block.samples} | prediction.columns()])
