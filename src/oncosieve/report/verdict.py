"""What was found and how sure that is, in plain words."""

import math
from dataclasses import dataclass
from typing import Literal

from oncosieve.report.parts import counted, number, with_interval
from oncosieve.report.results import Results
from oncosieve.risk.settings import BASELINE, SELECTED

CHANCE = 0.5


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
    features = sum(len(chain.outputs) for chain in model.chains.values())
    findings = [
        (
            "Discovery",
            f"In nested cross-validation, which repeats every choice, {_performance(results, None)}",
        ),
        *(
            (
                f"Validation: {name}",
                f"On {counted(len(cohort.samples), 'new sample')}, {_performance(results, name)}",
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
    response = results.discovery.outcome.response
    task = "tell the classes apart"
    if response.kind == "binary":
        task = f"tell {response.labels[1]} from {response.labels[0]}"
    found = results.estimate(SELECTED, "auc").lower > CHANCE
    lowers = {name: results.estimate(SELECTED, "auc", name).lower for name in results.validation_cohorts}
    passed = [name for name, lower in lowers.items() if lower > CHANCE]
    failed = [name for name, lower in lowers.items() if not math.isnan(lower) and name not in passed]
    if passed and failed:
        return (
            "open",
            f"The model can {task} in {', '.join(passed)}, but that was not confirmed in {', '.join(failed)}.",
        )
    if passed and found:
        if any(not _beats_baseline(results, name) for name in passed):
            return "open", (
                f"The model's scores can {task} in independent validation, but there its predicted classes were no "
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
            f"The model can {task} in cross-validation. It has yet to be validated on new samples of each class.",
        )
    return "none", f"This study gives no reliable evidence that these features can {task}."


def _beats_baseline(results: Results, cohort: str) -> bool:
    own, baseline = (results.estimate(name, "balanced_error", cohort).estimate for name in (SELECTED, BASELINE))
    return own < baseline


def _performance(results: Results, cohort: str | None) -> str:
    auc, error = (results.estimate(SELECTED, metric, cohort) for metric in ("auc", "error"))
    baseline = results.estimate(BASELINE, "error", cohort).estimate
    return (
        f"the AUC was {with_interval('auc', auc, '95% interval ')}; chance is 0.50. The error was "
        f"{with_interval('error', error)}, against {number('error', baseline)} with no features."
    )


def _screen(results: Results) -> str:
    fdr, q_values = results.study.screen.fdr, results.screen["q_value"]
    return (
        f"{(q_values <= fdr).sum():,} of {counted(len(q_values), 'feature')} passed at a false discovery rate of "
        f"{100 * fdr:g}%."
    )
