"""A finished study's files, read when a section first asks for them."""

from functools import cached_property
from pathlib import Path

from oncosieve.data.cohort import Cohort
from oncosieve.data.kinds import CLASSES
from oncosieve.data.outcome import Outcome
from oncosieve.data.stacking import symbols_of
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
        self._tables: dict[str, Table] = {}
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

    def table(self, name: str) -> Table:
        """A table of results, by its path under the study's folder."""
        if name not in self._tables:
            labels = ("observed", "predicted") if self.study.outcome.type in CLASSES else ()
            self._tables[name] = read_table(self.folder / name, text=labels)
        return self._tables[name]

    @cached_property
    def _symbols(self) -> dict[str, str]:
        return symbols_of(self.discovery.blocks)

    def label(self, feature: str) -> str:
        """The feature's name, after its gene symbol if it has one."""
        return f"{self._symbols[feature]} ({feature})" if self._symbols.get(feature, feature) != feature else feature

    @cached_property
    def models(self) -> dict[str, Model]:
        return {name: load_model(self.folder / "models" / name / "model.zip") for name in self.study.candidates}

    @cached_property
    def chosen(self) -> str:
        """The candidate that is locked as `selected`."""
        names = self.study.eligible
        return names[choose([self.models[name].training["inner_deviance"] for name in names])]

    def estimate(self, model: str, metric: str, cohort: str | None = None) -> Estimate:
        """From a validation cohort, or else from cross-validation."""
        source = {"cohort": cohort} if cohort else {"estimator": "cv"}
        row = where(
            self.table(f"{'validation' if cohort else 'risk'}/summary.tsv"), model=model, metric=metric, **source
        )
        return Estimate(*(float(row[name][0]) for name in Estimate._fields))

    def predictions(self, model: str, cohort: str | None = None) -> Table:
        if cohort:
            return where(self.table("validation/predictions.tsv"), model=model, cohort=cohort)
        return where(self.table("risk/predictions.tsv"), model=model)

    def once_each(self, model: str, cohort: str | None = None) -> tuple[Table, Outcome]:
        """One prediction for each sample, from the first repeat if there are several, and the samples' outcome."""
        table, source = self.predictions(model, cohort), self.validation_cohorts[cohort] if cohort else self.discovery
        if not cohort:
            table = {name: column[table["repeat"] == 1] for name, column in table.items()}
        return table, source.outcome.take(source.samples.searchsorted(table["sample"]))
