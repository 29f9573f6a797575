"""Reproducible discovery-to-validation studies on high-dimensional cancer data."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oncosieve.api import LockedModel


def load_model(path: str | Path) -> "LockedModel":
    """Open a `model.zip`. Its `predict` scores a DataFrame."""
    from oncosieve.api import LockedModel

    return LockedModel(path)
