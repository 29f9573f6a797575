"""The section on single features."""

import numpy as np

from oncosieve.report.canvas import COLOURS, GREY, INK, new_figure, picture
from oncosieve.report.outcomes import view_of
from oncosieve.report.parts import Grid, Picture, Section
from oncosieve.report.results import Results
from oncosieve.screen.screening import Observations

ROWS_SHOWN = 15


def section(results: Results) -> Section:
    table, view = results.table("screen/features.tsv"), view_of(results)
    effect = view.effect
    test = {"multiclass": "a moderated F statistic", "survival": "a Cox model"}.get(
        view.outcome.kind, "a moderated t statistic"
    )
    text = (
        f"Each feature was tested with {test}, and q-values "
        "follow Benjamini and Hochberg. The strongest effects are overestimates, because they were picked for being "
        f"large. No model reads this list. {_repeated_samples(results)}"
    )
    rows = [
        [results.label(table["feature"][row]), *(f"{table[name][row]:{form}}" for name, form in _FORMATS.items())]
        for row in range(min(ROWS_SHOWN, len(table["feature"])))
    ]
    header = ["Feature", "Effect", "SE", "Statistic", "p", "q"]
    leaders = Grid(
        header,
        rows,
        f"The leading features of screen/features.tsv. Effect: {effect[0].lower()}{effect[1:]}, after normalization.",
    )
    return Section("Screen", [text, _volcano(results, effect), _histogram(results), leaders])


_FORMATS = {"effect": ".3g", "se": ".2g", "statistic": ".1f", "p_value": ".1e", "q_value": ".1e"}


def _repeated_samples(results: Results) -> str:
    cohort = results.discovery
    if cohort.units.max() + 1 == len(cohort.samples):
        return ""
    observations = Observations.of(cohort.outcome, cohort.units)
    averaged = "Samples of one class within a patient or matched set were averaged"
    if observations.paired:
        return f"{averaged}, and classes were compared within patients or sets."
    return (
        f"{averaged}." if observations.weights.all() else f"{averaged}; one with several classes gave only its rarest."
    )


def _volcano(results: Results, effect: str) -> Picture:
    table, fdr = results.table("screen/features.tsv"), results.study.screen.fdr
    found, heights = table["q_value"] <= fdr, -np.log10(np.maximum(table["p_value"], 1e-300))
    figure = new_figure()
    axes = figure.subplots()
    for rows, shade in ((~found, GREY), (found, COLOURS[1])):
        axes.plot(
            table["effect"][rows], heights[rows], ".", color=shade, markersize=4, mew=0, alpha=0.7, rasterized=True
        )
    axes.set(xlabel=effect[:60], ylabel="-log10 p")
    caption = f"Effect against evidence. The {found.sum():,} features in orange have q at most {fdr:g}."
    return picture("volcano", figure, caption)


def _histogram(results: Results) -> Picture:
    p_values, bins = results.table("screen/features.tsv")["p_value"], 20
    figure = new_figure()
    axes = figure.subplots()
    axes.stairs(*np.histogram(p_values, bins, range=(0, 1)), fill=True, color=COLOURS[0])
    axes.axhline(len(p_values) / bins, color=INK, linestyle="--", linewidth=1)
    axes.set(xlabel="p-value", ylabel="Features", xlim=(0, 1))
    caption = "All p-values. With no signal they would lie along the dashed line; a peak at zero is signal."
    return picture("p_values", figure, caption)
