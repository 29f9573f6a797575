"""The sections on how well the models predict: in cross-validation and in each validation cohort."""

import numpy as np

from oncosieve.io.results import where
from oncosieve.models.locked import model_hash
from oncosieve.report.canvas import COLOURS, GREY, INK, MARKERS, colour, new_figure, picture, short
from oncosieve.report.parts import METRIC_TITLES, Grid, Picture, Section, counted, with_interval
from oncosieve.report.results import Results
from oncosieve.report.roc import roc_pictures
from oncosieve.risk.settings import BASELINE, SELECTED


def risk_section(results: Results) -> Section | None:
    if not results.model_names:
        return None
    folds, repeats = (int(results.risk_predictions[name].max()) for name in ("fold", "repeat"))
    text = (
        f"The discovery cohort was split into {folds} stratified folds, {counted(repeats, 'time')}. Normalization, "
        "screening and tuning were redone in every training set. “selected” also redoes the choice among the models "
        "there, so it is the figure to quote: the best row of any table flatters itself. “baseline” uses no features."
    )
    caption = "Cross-validated estimates with 95% intervals. A higher AUC is better; for the rest, lower is."
    parts: list[Picture | Grid] = [
        _metrics(results, None, caption),
        _side_by_side(results),
        *roc_pictures(results, None),
        _locked(results),
    ]
    return Section("Models", [text, *parts])


def validation_section(results: Results) -> Section | None:
    if not results.validation_cohorts:
        return None
    parts: list[str | Picture | Grid] = [
        f"Each locked file scored these samples one by one, with nothing refitted. “selected” is “{results.chosen}”. "
        "Picking another model for its figures here would turn this cohort into training data."
    ]
    for name in results.validation_cohorts:
        caption = f"The cohort {name}: estimates with 95% intervals."
        parts += [_metrics(results, name, caption), *roc_pictures(results, name), _scores(results, name)]
        parts.append(_confusion(results, name))
    return Section("Validation", parts)


def _metrics(results: Results, cohort: str | None, caption: str) -> Grid:
    metrics = results.discovery.outcome.metrics
    rows = [
        [name, *(with_interval(metric, results.estimate(name, metric, cohort)) for metric in metrics)]
        for name in results.model_names
    ]
    return Grid(["Model", *(METRIC_TITLES[metric] for metric in metrics)], rows, caption)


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
        axes.set_xlabel(METRIC_TITLES[metric])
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
            f"{sum(len(chain.outputs) for chain in model.chains.values()):,}",
            f"{sum(map(len, model.inputs.values())):,}",
            f"{where(results.risk, model=name)['chosen'][0]:.0%}",
        ]
        for name, model in results.models.items()
    ]
    header = ["Model", "Method", "Setting", "Hash", "Features used", "Features needed", "Chosen in folds"]
    caption = (
        "The locked models, fitted on the whole discovery cohort. A model needs more features than it uses when its "
        "normalization reads a whole array."
    )
    return Grid(header, rows, caption, text_columns=4)


def _scores(results: Results, cohort: str) -> Picture:
    predictions, response = results.predictions(SELECTED, cohort), results.discovery.outcome.response
    figure = new_figure()
    axes, jitter, binary = figure.subplots(), np.random.default_rng(0), response.kind == "binary"
    for code, label in enumerate(response.labels):
        heights = predictions["score" if binary else f"p_{label}"][predictions["observed"] == label]
        places = code + jitter.uniform(-0.2, 0.2, len(heights))
        marker = MARKERS[code % len(MARKERS)]
        axes.plot(
            places,
            heights,
            marker,
            color=colour(code),
            markersize=5,
            mew=0,
            alpha=0.75,
            rasterized=len(heights) > 300,
        )
    if binary:
        axes.axhline(0.5, color=GREY, linestyle="--", linewidth=1)
    axes.set_xticks(range(len(response.labels)), [short(label) for label in response.labels])
    of_class = short(response.labels[1]) if binary else "the true class"
    axes.set(
        xlabel="True class",
        ylabel=f"Probability of {of_class}",
        ylim=(-0.03, 1.03),
        xlim=(-0.6, len(response.labels) - 0.4),
    )
    return picture(f"scores_{cohort}", figure, f"What the selected model gave each sample of {cohort}.")


def _confusion(results: Results, cohort: str) -> Grid:
    predictions, labels = results.predictions(SELECTED, cohort), results.discovery.outcome.response.labels
    rows = [
        [
            truth,
            *(f"{len(where(predictions, observed=truth, predicted=label)['sample']):,}" for label in labels),
        ]
        for truth in labels
    ]
    header = ["True class", *(f"Called {label}" for label in labels)]
    return Grid(header, rows, f"The selected model's calls in {cohort}: the most probable class.")
