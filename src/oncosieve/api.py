"""A locked model, from Python."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from oncosieve.errors import InputError
from oncosieve.models import locked
from oncosieve.risk.scoring import score_files


class LockedModel:
    def __init__(self, path: str | Path) -> None:
        self._model = locked.load_model(path)

    @property
    def hash(self) -> str:
        return locked.model_hash(self._model)

    @property
    def signature(self) -> pd.DataFrame:
        return pd.DataFrame(self._model.signature())

    @property
    def needs(self) -> dict[str, list[str]]:
        """The features that a new sample must have, by layer."""
        return {layer: names.tolist() for layer, names in self._model.inputs.items()}

    def predict(
        self, features: pd.DataFrame | Mapping[str, pd.DataFrame], samples: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Predictions, indexed by sample id, in the order given.

        `features` holds raw values, with ids in its index and columns, either way round; for several layers, it maps
        each layer to its frame. `samples`, indexed by sample id, holds any covariates and the batch.
        """
        layers = features if isinstance(features, Mapping) else {"": features}
        # Through files, so that frames meet every check that `oncosieve predict` makes.
        with TemporaryDirectory() as folder:

            def as_file(frame: pd.DataFrame, name: str) -> str:
                path = Path(folder, name).with_suffix(".parquet")
                frame.rename(index=str, columns=str).rename_axis("id").reset_index().to_parquet(path)
                return str(path)

            tables = [
                f"{layer}=" * bool(layer) + as_file(frame, layer or "features") for layer, frame in layers.items()
            ]
            try:
                table = score_files(self._model, tables, None if samples is None else as_file(samples, "samples"))
            except InputError as error:
                raise InputError(str(error).replace(f"{folder}/", "the frame ").replace(".parquet", "")) from None
        predictions, first = pd.DataFrame(table).set_index("sample"), next(iter(layers.values()))
        orders = [axis.map(str) for axis in (first.axes if samples is None else [samples.index])]
        return predictions.loc[next((order for order in orders if set(order) == set(predictions.index)), slice(None))]
