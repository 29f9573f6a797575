"""A finished study's files, read when a section first asks for them."""

from functools import cached_property
from pathlib import Path

from oncosieve.data.cohort import Cohort
from oncosieve.io.results import Table, read_table, where
from oncosieve.io.store import load_cohort
from oncosieve.models.locked import load_model
from oncosieve.models.model import Model
from oncosieve.risk.held_out import choose
from oncosieve.risk.settings import BASELINE, SELECTED
from oncosieve.stats.metrics import Estimate
from oncosieve.study.config import Study


class Results:
    def __init__(self, study: Study, folder: str | Path) -> None:
        self.study, self.folder = study, Path(folder)
        self.model_names = [SELECTED, *study.candidates, BASELINE] if study.candidates else []

    @cached_property
    def discovery(self) -> Cohort:
        return load_cohort(self.folder / "work/discovery")

    @cached_property
    def normalized(self) -> Cohort:
        return load_cohort(self.folder / "work/normalized")

    @cached_property
    def validation_cohorts(self) -> dict[str, Cohort]:
        names = self.study.cohorts.validation if self.study.candidates else {}
        return {name: load_cohort(self.folder / "work/validation" / name) for name in names}

    @cached_property
    def screen(self) -> Table:
        return read_table(self.folder / "screen/features.tsv")

    @cached_property
    def risk(self) -> Table:
        return read_table(self.folder / "risk/summary.tsv")

    @cached_property
    def risk_predictions(self) -> Table:
        return read_table(self.folder / "risk/predictions.tsv")

    @cached_property
    def validation(self) -> Table:
        return read_table(self.folder / "validation/summary.tsv")

    @cached_property
    def validation_predictions(self) -> Table:
        return read_table(self.folder / "validation/predictions.tsv")

    @cached_property
    def models(self) -> dict[str, Model]:
        return {name: load_model(self.folder / "models" / name / "model.zip") for name in self.study.candidates}

    @cached_property
    def chosen(self) -> str:
        """The candidate that is locked as `selected`."""
        return list(self.models)[choose([model.training["inner_deviance"] for model in self.models.values()])]

    def estimate(self, model: str, metric: str, cohort: str | None = None) -> Estimate:
        """From a validation cohort, or else from cross-validation."""
        table = where(self.validation, cohort=cohort) if cohort else where(self.risk, estimator="cv")
        row = where(table, model=model, metric=metric)
        return Estimate(*(float(row[name][0]) for name in Estimate._fields))

    def predictions(self, model: str, cohort: str | None = None) -> Table:
        return where(
            where(self.validation_predictions, cohort=cohort) if cohort else self.risk_predictions,
            model=model,
        )
