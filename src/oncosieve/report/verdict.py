"""What was found and how sure that is, in plain words."""

import math
from dataclasses import dataclass
from typing import Literal

from oncosieve.report.outcomes import view_of
from oncosieve.report.parts import counted
from oncosieve.report.results import Results
from oncosieve.risk.settings import SELECTED


@dataclass(frozen=True)
class Verdict:
    tone: Literal["good", "open", "none"]
    headline: str
    findings: list[tuple[str, str]]


def judge(results: Results) -> Verdict:
    screen = [("Screen", _screen(results))]
    if not results.model_names:
        return Verdict("open", "Features were screened. No prediction model was requested.", screen)
    model = results.models[results.chosen]
    features = len(model.features)
    findings = [
        ("Discovery", f"In nested cross-validation, which repeats every choice, {view_of(results).performance(None)}"),
        *(
            (
                f"Validation: {name}",
                f"On {counted(len(cohort.samples), 'new sample')}, {view_of(results).performance(name)}",
            )
            for name, cohort in results.validation_cohorts.items()
        ),
        (
            "Model",
            f"“{results.chosen}” was chosen on the discovery cohort alone, and locked. It uses "
            + (f"{counted(features, 'feature')}." if features else "no feature: none improved its predictions."),
        ),
    ]
    return Verdict(*_headline(results), findings + screen)


def _headline(results: Results) -> tuple[Literal["good", "open", "none"], str]:
    view = view_of(results)
    task, metric = view.task, view.outcome.metrics[0]
    found = results.estimate(SELECTED, metric).lower > view.chance
    lowers = {name: results.estimate(SELECTED, metric, name).lower for name in results.validation_cohorts}
    passed = [name for name, lower in lowers.items() if lower > view.chance]
    failed = [name for name, lower in lowers.items() if not math.isnan(lower) and name not in passed]
    if passed and failed:
        return (
            "open",
            f"The model can {task} in {', '.join(passed)}, but that was not confirmed in {', '.join(failed)}.",
        )
    if passed and found:
        if any(not view.beats_baseline(name) for name in passed):
            return "open", (
                f"The model's scores can {task} in independent validation, but there its predictions were no "
                "better than ignoring the features."
            )
        return "good", f"The model can {task}, and this held in independent validation."
    if passed:
        return (
            "open",
            f"The model could {task} in validation, though discovery alone did not show it. Confirm it again.",
        )
    if found and failed:
        return "none", f"The model seemed to {task} in discovery, but validation did not confirm it."
    if found:
        return (
            "open",
            f"The model can {task} in cross-validation. It has yet to be validated on new samples.",
        )
    return "none", f"This study gives no reliable evidence that these features can {task}."


def _screen(results: Results) -> str:
    fdr, q_values = results.study.screen.fdr, results.table("screen/features.tsv")["q_value"]
    return (
        f"{(q_values <= fdr).sum():,} of {counted(len(q_values), 'feature')} passed at a false discovery rate of "
        f"{100 * fdr:g}%."
    )
