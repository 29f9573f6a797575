"""Gene symbols for features."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from oncosieve.data.arrays import Names, as_names
from oncosieve.data.labels import bare, is_missing, trimmed
from oncosieve.errors import InputError, listed
from oncosieve.io import limits
from oncosieve.io.grid import Grid

SYMBOLS = (
    *("symbol", "genesymbol", "genesymbols", "hugosymbol", "hgncsymbol", "externalgenename", "genename", "genenames"),
    *("ucscrefgenename", "featurename", "gene", "genes"),
)


def symbol_column(header: Sequence[str], otherwise: Sequence[str] = ()) -> int | None:
    names = list(map(bare, header))
    return next((names.index(name) for name in (*SYMBOLS, *otherwise) if name in names), None)


def read_symbols(grid: Grid, features: Names) -> Names:
    """From an annotation table, whose ids are in whichever column holds the most of them."""
    wanted, width = set(features), len(grid.header)
    found: list[set[str]] = [set() for _ in grid.header]
    # Not `rows`: platform tables leave out the empty cells that end a row, and may have a footer.
    for count, row in enumerate(grid.body(), 1):
        limits.check_limit(grid.path, count, limits.MOST_FEATURES, "rows")
        for ids, cell in zip(found, map(trimmed, row.cells), strict=False):
            if cell in wanted:
                ids.add(cell)
    key = max(range(width), key=lambda column: len(found[column]))
    if not found[key]:
        raise InputError(
            f"{grid.path} has none of the features' ids, such as {listed(features[:3])}. Give the annotation table "
            "of this platform, or remove `annotation`. With several layers, give it by layer, as `features` is."
        )
    others = [name if column != key else "" for column, name in enumerate(grid.header)]
    symbol = 1 - key if width == 2 else symbol_column(others, otherwise=("name", "description"))
    if symbol is None:
        raise InputError(f"{grid.path} has the columns {listed(grid.header)}. Name the one with gene symbols `symbol`.")
    symbols = defaultdict(set)
    for cells in chain([grid.header], (row.cells for row in grid.body())):  # a list of pairs may have no header
        if len(cells) > max(key, symbol) and not is_missing(cells[symbol]):
            symbols[trimmed(cells[key])].add(trimmed(cells[symbol]))
    return as_names(" /// ".join(sorted(symbols.get(feature, ()))) for feature in features)
