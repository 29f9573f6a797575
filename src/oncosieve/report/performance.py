"""The sections on how well the models predict: in cross-validation and in each validation cohort."""

import numpy as np

from oncosieve.io.results import where
from oncosieve.models.locked import model_hash
from oncosieve.report.canvas import COLOURS, GREY, INK, new_figure, picture, short
from oncosieve.report.outcomes import view_of
from oncosieve.report.parts import Grid, Picture, Section, counted, title, with_interval
from oncosieve.report.results import Results
from oncosieve.risk.settings import BASELINE, SELECTED


def risk_section(results: Results) -> Section | None:
    if not results.model_names:
        return None
    folds, repeats = (int(results.predictions(SELECTED)[name].max()) for name in ("fold", "repeat"))
    text = (
        f"The discovery cohort was split into {folds} stratified folds, {counted(repeats, 'time')}. Normalization, "
        "screening and tuning were redone in every training set. “selected” also redoes the choice among the models "
        "there, so it is the figure to quote: the best row of any table flatters itself. “baseline” uses no features."
    )
    caption = "Cross-validated estimates with 95% intervals. Higher is better for AUC, C and R²; lower for the rest."
    pictures = view_of(results).evidence(None)
    return Section(
        "Models", [text, *_metrics(results, None, caption), _side_by_side(results), *pictures, _locked(results)]
    )


def validation_section(results: Results) -> Section | None:
    if not results.validation_cohorts:
        return None
    parts: list[str | Picture | Grid] = [
        f"Each locked file scored these samples one by one, with nothing refitted. “selected” is “{results.chosen}”. "
        "Picking another model for its figures here would turn this cohort into training data."
    ]
    for name in results.validation_cohorts:
        caption = f"The cohort {name}: estimates with 95% intervals."
        parts += [*_metrics(results, name, caption), *view_of(results).evidence(name)]
    return Section("Validation", parts)


def _metrics(results: Results, cohort: str | None, caption: str) -> list[Grid]:
    """In as many tables as it takes to fit the page."""
    metrics, grids = results.discovery.outcome.metrics, []
    for shown in (metrics[start : start + 5] for start in range(0, len(metrics), 5)):
        rows = [
            [name, *(with_interval(metric, results.estimate(name, metric, cohort)) for metric in shown)]
            for name in results.model_names
        ]
        grids.append(Grid(["Model", *map(title, shown)], rows, caption))
    return grids


def _side_by_side(results: Results) -> Picture:
    names = results.model_names
    figure = new_figure(height=max(3.6, 0.25 * len(names)))
    shades = [{SELECTED: INK, BASELINE: GREY}.get(name, COLOURS[0]) for name in names]
    panels = figure.subplots(1, 2, sharey=True)
    for axes, metric in zip(panels, results.discovery.outcome.metrics, strict=False):
        estimates, lowers, uppers = np.array([results.estimate(name, metric) for name in names]).T
        axes.axvline(estimates[-1], color=GREY, linestyle="--", linewidth=1)
        axes.hlines(range(len(names)), lowers, uppers, colors=shades)
        axes.scatter(estimates, range(len(names)), c=shades, s=24, zorder=3)
        axes.set_xlabel(title(metric))
    panels[0].set_yticks(range(len(names)), [short(name) for name in names])
    panels[0].invert_yaxis()
    return picture("models", figure, "The models side by side, with 95% intervals. The dashed line is the baseline.")


def _locked(results: Results) -> Grid:
    rows = [
        [
            name,
            model.training["recipe"]["learner"]["method"],
            ", ".join(f"{key} {value:.3g}" for key, value in model.training["setting"].items()) or "none",
            model_hash(model)[:12],
            f"{len(model.features):,}",
            f"{sum(map(len, model.inputs.values())):,}",
            f"{where(results.table('risk/summary.tsv'), model=name)['chosen'][0]:.0%}",
        ]
        for name, model in results.models.items()
    ]
    header = ["Model", "Method", "Setting", "Hash", "Features used", "Features needed", "Chosen in folds"]
    caption = (
        "The locked models, fitted on the whole discovery cohort. A model needs more features than it uses when its "
        "normalization reads a whole array."
    )
    return Grid(header, rows, caption, text_columns=4)
