"""The section on what ran."""

from importlib.metadata import version

from oncosieve.report.parts import Grid, Section
from oncosieve.report.results import Results
from oncosieve.settings import Settings


def _settings(settings: Settings) -> str:
    return ", ".join(f"{key}: {value}" for key, value in settings.plain().items() if value is not None)


def section(results: Results) -> Section:
    study = results.study
    rows = [["Outcome", ", ".join(f"{key}: {value}" for key, value in study.outcome if isinstance(value, str))]]
    for layer, steps in study.chains.items():
        chain = "; then ".join(f"{step.name} ({_settings(step)})".removesuffix(" ()") for step in steps)
        rows.append([f"Normalization of {layer} ({study.assay.get(layer, 'clinical')})", chain or "none"])
    rows += [[f"Model {name}", _settings(learner)] for name, learner in study.candidates.items()]
    rows += [["Seed", str(study.seed)], ["Software", f"oncosieve {version('oncosieve')}"]]
    return Section("Methods", [Grid(["Part", "Settings"], rows, "What ran, defaults included.", text_columns=2)])
