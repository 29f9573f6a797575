"""A batch or a site against the outcome."""

from dataclasses import dataclass

import numpy as np

from oncosieve.data.arrays import Ints, as_names
from oncosieve.data.classes import Classes
from oncosieve.data.cohort import Cohort
from oncosieve.data.labels import is_missing
from oncosieve.errors import InputError, listed

MOST_ROWS = 20


@dataclass(frozen=True, eq=False)
class CrossTable:
    levels: list[str]
    strata: list[str]
    counts: Ints
    """Levels x strata, with no empty row or column."""
    units: int

    def rows(self) -> list[list[str]]:
        """As text, with the smallest levels summed where there are many."""
        order = np.argsort(-self.counts.sum(axis=1), kind="stable")
        shown, rest = np.split(order, [MOST_ROWS - (len(order) > MOST_ROWS)])
        rows = [[self.levels[row], *map(str, self.counts[row])] for row in sorted(shown)]
        return rows + [[f"{len(rest):,} others", *map(str, self.counts[rest].sum(axis=0))]] * (len(rest) > 0)

    def association(self) -> tuple[float, float]:
        """Cramér's V, and the p-value of Pearson's test as if each independent unit had given one sample."""
        from scipy.special import chdtrc

        rows, columns = self.counts.shape
        if min(rows, columns) < 2:
            return 0.0, 1.0
        expected = np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)) / self.counts.sum()
        per_sample = (np.square(self.counts - expected) / expected).sum() / self.counts.sum()
        p_value = chdtrc((rows - 1) * (columns - 1), per_sample * self.units)
        return float(np.sqrt(per_sample / (min(rows, columns) - 1))), float(p_value)

    def apart(self) -> list[str]:
        """Strata that no chain of shared levels joins to the others. Empty when all are joined."""
        joined = (self.counts.T @ self.counts) > 0
        for _ in range(len(self.strata).bit_length()):
            joined = joined @ joined
        fewest = joined[joined.sum(axis=1).argmin()]
        return [] if fewest.all() else as_names(self.strata)[fewest].tolist()


def cross_table(cohort: Cohort, role: str) -> CrossTable:
    cells = as_names("(none)" if is_missing(cell) else cell for cell in cohort.roles[role])
    levels, rows = np.unique(cells, return_inverse=True)
    strata, columns = np.unique(cohort.outcome.strata, return_inverse=True)
    counts = np.zeros((len(levels), len(strata)), np.int64)
    np.add.at(counts, (rows, columns), 1)
    names = [cohort.outcome.strata_names[stratum] for stratum in strata]
    return CrossTable(levels.tolist(), names, counts, len(np.unique(cohort.units)))


def check_batches(cohort: Cohort, column: str) -> None:
    """Refuse batches that give the outcome away: no adjustment could tell their effect from the outcome's."""
    table = cross_table(cohort, "batch")
    apart = table.apart()
    # Ordered groups of a number still vary inside, so only a complete match is hopeless.
    if not apart or not (isinstance(cohort.outcome, Classes) or ((table.counts > 0).sum(axis=1) == 1).all()):
        return
    rows = [[cell[:30] for cell in row] for row in ([column, *table.strata], *table.rows())]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = "\n".join("  " + "  ".join(map(str.rjust, row, widths)) for row in rows)
    raise InputError(
        f"{cohort.origin}, column {column!r}: the batch determines the outcome in the discovery cohort. No batch "
        f"holds both {listed(apart)} and another outcome, so a difference between them cannot be told from a batch "
        f"effect.\n\n{lines}\n\nAssay some samples of each outcome in one batch. To go on regardless, name the column "
        "under `columns.site` instead of `columns.batch`: the report will then show this table."
    )
