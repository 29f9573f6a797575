"""The discoveries, tested again in a validation cohort."""

from dataclasses import replace

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Matrix, as_names
from oncosieve.data.cohort import Cohort, qualified
from oncosieve.data.labels import folded
from oncosieve.io.results import Table
from oncosieve.io.sources import Ingest
from oncosieve.normalize.step import among
from oncosieve.screen.ancestry import ancestry_components
from oncosieve.screen.design import Design
from oncosieve.screen.discoveries import replication
from oncosieve.screen.layers import coding_steps, in_memory, normalized_alike
from oncosieve.screen.screening import Screen, rows_of
from oncosieve.screen.statistics import MODERATED
from oncosieve.study.screen_plan import Plan


def replicate(plan: Plan, ingest: Ingest, discovery: Cohort, cohort: Cohort, found: Table, fdr: float) -> Table:
    """Adjusted for those of the screen's covariates that the cohort's sheet has."""
    cohort = replace(cohort, outcome=cohort.outcome.as_seen_by(discovery.outcome.response, cohort.origin))
    own = plan.model_copy(update={"ingest": ingest})
    present = set(map(folded, own.sheet(cohort).columns)) if plan.adjust_for else set()
    own = own.model_copy(update={"adjust_for": tuple(name for name in plan.adjust_for if folded(name) in present)})
    row_of = {feature: row for row, feature in enumerate(found["feature"])}
    again = {name: np.full(len(row_of), np.nan) for name in ("effect", "se", "p_value")}
    if row_of and len((design := _design(own, discovery, cohort)).contrasts):
        for layer in plan.methods:
            if tests := _tests(plan, layer, discovery, cohort, design, found):
                tests = rows_of(tests, (tests["p_value"] < 1) & ~np.isnan(tests["effect"]))
                for name, column in again.items():
                    column[[row_of[feature] for feature in tests["feature"]]] = tests[name]
    table = replication(found, again, fdr, plan.signed)
    return table | {"adjusted_for": as_names([", ".join(own.adjusted_for)] * len(row_of))}


def _design(plan: Plan, discovery: Cohort, cohort: Cohort) -> Design:
    if not plan.ancestry:
        return plan.design(cohort)
    name = plan.genotypes[0]
    block = normalized_alike(plan.chains[name], discovery.blocks[name], cohort.blocks[name])[1]
    layer = in_memory(name, plan.methods[name], (), block, block)
    return plan.design(cohort, [ancestry_components(layer, len(cohort.samples), plan.ancestry)])


def _tests(plan: Plan, name: str, discovery: Cohort, cohort: Cohort, design: Design, found: Table) -> Table:
    method = plan.methods[name].model_copy(update={"refit_below": 1})
    steps = [*plan.chains[name], *(coding_steps(method) if name in plan.genotypes else ())]
    earlier, raw = discovery.blocks[name], cohort.blocks[name]
    before, after = normalized_alike(steps, earlier, raw)
    if not len(wanted := np.flatnonzero(among(qualified({name: after.features}), found["feature"]))):
        return {}
    layer, moderated = in_memory(name, method, steps, raw, after), method.test in MODERATED
    [tests] = Screen(design, [layer]).test(layer, np.arange(layer.size) if moderated else wanted)
    tests = rows_of(tests, wanted) if moderated else tests  # moderation draws on all the features
    if not plan.signed:  # the gap between the two classes that were furthest apart in discovery
        classes, each = len(discovery.outcome.strata_names), np.arange(len(wanted))
        first = _means(before.select(after.features[wanted]).values, discovery.outcome.strata, classes)
        second = _means(after.values[wanted], cohort.outcome.strata, classes)
        tests["effect"] = second[each, first.argmax(axis=1)] - second[each, first.argmin(axis=1)]
    return tests


def _means(values: Matrix, codes: Ints, classes: int) -> Floats:
    members = np.equal.outer(codes, np.arange(classes)) * 1.0
    return np.asarray(values @ members / np.where(members.any(axis=0), members.sum(axis=0), np.nan))
