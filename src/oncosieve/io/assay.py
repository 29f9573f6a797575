"""Whether a table's values can be of the declared assay."""

import numpy as np

from oncosieve.data.block import Assay, Block
from oncosieve.errors import InputError

# No logarithm of a measurement reaches the second; every array or sequencing run goes far past the first.
_LOG_CEILING, _SURELY_RAW = 30, 100
_PANEL, _OMICS = 50, 1000  # features: fewer than a panel may be ordinary measurements, each in its own unit
_ENOUGH_VALUES = 100_000
_MOST_READS = 1e9


def _fault(block: Block, assay: Assay, size: int) -> str | None:
    values = block.values
    features, low, high = len(values), np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if assay == "genotype":
        if low < 0 or high > 2:
            cell = block.first_where((values < 0) | (values > 2))
            return f"{cell}. Code genotypes from 0 to 2, with an empty cell or NA for a missing call"
        return None
    if "allele" in block.annotation:
        return "it holds genotypes. Declare `assay: genotype`"
    if assay == "counts" and low < 0:
        return f"{block.first_where(values < 0)}. Give raw counts, or declare `assay: log` for logged values"
    some = values[:: max(1, min(values.size // _ENOUGH_VALUES, features // _OMICS))]
    if not len(positive := some[some > 0]):
        return None
    middle, top = np.quantile(positive, [0.5, 0.99])
    span, skewed = f"its values run from {low:g} to {high:g}", top > 4 * middle
    if assay == "log":
        raw = (
            (top > _SURELY_RAW and (size >= _OMICS or (features >= _PANEL and skewed)))
            or (features >= _OMICS and low >= 0 and high > 10 * _SURELY_RAW)
            or (features == size >= 10 and skewed and np.mean((some > _SURELY_RAW).any(axis=1)) > 0.8)
        )
        return f"{span}, too far for logarithms. Declare `assay: intensity`, or `counts` for reads" if raw else None
    fractions = positive[positive != positive.round()]
    if features >= _PANEL and low >= 0 and high < 1000 and 0.01 < len(fractions) / len(positive) < 0.7:
        thousandths = (1000 * fractions.astype(np.float64)).round()
        if fractions.min() > 1 and np.allclose(thousandths / 1000, fractions, 1e-7, 0) and (thousandths % 10).any():
            return f"{span}, as if the point in {fractions[0]:.3f} separated thousands. Save them without separators"
    logged = f"{span}, as logarithms do. Give raw values, or declare `assay: log`"
    if assay == "intensity":
        return logged if features >= _PANEL and high < _LOG_CEILING and (low < 0 or not skewed) else None
    share = len(fractions) / len(positive)
    if share > 0.5:  # estimated counts may be fractions, but not small ones only
        if high < _LOG_CEILING and (features == size or features >= _PANEL):
            return logged
        if features >= _PANEL and np.allclose(values.sum(axis=0, dtype=np.float64), 1e6, rtol=1e-3):
            return "every sample sums to a million, as TPM and CPM do. Give raw counts, or declare `assay: intensity`"
    if features >= _OMICS and low > 0 and high < _LOG_CEILING:
        return logged
    # Estimated counts have zeros or whole numbers, and few values under one read. A model's own features may not.
    if features == size >= _PANEL:
        for sign, found in {
            "it has no zero and few whole numbers": low > 0 and share > 0.85,
            "many of its values lie between 0 and 1": share > 0.95 and np.mean(positive < 1) > 0.2,
            "it has zeros and no other small value": low == 0 and positive.min() > _SURELY_RAW,
            span: high > _MOST_READS,
        }.items():
            if found:
                return f"{sign}, unlike reads. Give raw counts, or declare `assay: intensity`"
    return None


def check_assay(block: Block, assay: Assay, size: int) -> None:
    """`size` counts all the table's features, of which the block may hold only the few that a model needs."""
    if block.values.size and (fault := _fault(block, assay, size)):
        raise InputError(
            f"{block.origin} is read as `assay: {assay}`, but {fault}. If the assay is right, say `check_assay: false`."
        )
