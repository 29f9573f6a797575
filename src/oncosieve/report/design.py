"""All that the report says about study design, with or without cohorts."""

from typing import Literal

from oncosieve.design.analysis import read_history
from oncosieve.report import design_lab, design_plan, design_sizes
from oncosieve.report.results import BaseResults

GOOD_POWER = 0.8
SECTIONS = (
    design_lab.stages_section,
    design_plan.power_section,
    design_plan.frontier_section,
    design_lab.allocation_section,
    design_sizes.section,
)


def findings(results: BaseResults) -> list[tuple[str, str]]:
    found, design, sizes = [], results.study.design, results.study.sample_size
    if design:
        found += [("Stages", design_lab.stage_finding(results, design))] if design.arrived else []
        found += design_plan.findings(results, design)
        found += [("Allocation", design_lab.allocation_finding(results, design))] if design.allocate else []
    return found + (design_sizes.findings(results, sizes) if sizes else [])


def verdict(results: BaseResults) -> tuple[Literal["good", "open", "none"], str, list[tuple[str, str]]]:
    """Of a study without cohorts."""
    design, found = results.study.design, findings(results)
    if not design:
        return "open", "How many samples are needed.", found
    if design.arrived:
        last = read_history(results.folder / f"design/stage_{len(design.arrived)}")[-1]
        return (
            "open" if len(design.arrived) < len(design.stages) else "good" if last.selected else "none",
            found[0][1],
            found[1:],
        )
    power, cost = (results.table("design/power.tsv")[name][1] for name in ("power", "cost"))
    headline = f"This design has {design_plan.percent(power)} power, at a cost of {design_plan.money(cost)}."
    return "good" if power >= GOOD_POWER else "open", headline, found
