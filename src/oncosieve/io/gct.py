"""GenePattern's GCT tables and CLS class files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from oncosieve.errors import InputError, listed
from oncosieve.io import limits
from oncosieve.io.delimited import Row, read_rows
from oncosieve.io.grid import Grid, find_grid
from oncosieve.io.text import read_lines


def gct_grid(path: str) -> Grid:
    """Version 1.2, or 1.3 with its further annotation."""
    top = [[cell.strip() for cell in row.cells] for row in islice(read_rows(path), 2)]
    sizes = " ".join(top[1]).split() if len(top) == 2 else []
    if len(sizes) not in {2, 4} or not all(size.isdecimal() and len(size) < 10 for size in sizes):
        raise InputError(f"{path}, line 2 should give the numbers of rows and of samples, as GCT does. Correct it.")
    features, samples, annotations, descriptions = [*map(int, sizes), 1, 0][:4]
    limits.check_limit(path, features, limits.MOST_FEATURES, "features", "Filter or split the table.")

    def disagreement(declared: int, found: int, what: str) -> InputError:
        return InputError(
            f"{path}, line 2 declares {declared:,} {what}, but the table has {found:,}. If nothing was lost from the "
            "file, correct that line."
        )

    def table() -> Iterator[Row]:
        rows, count = read_rows(path), 0
        yield from islice(rows, 2, 3)
        for row in islice(rows, descriptions, None):
            count += 1
            yield row
        if count != features:
            raise disagreement(features, count, "rows")

    grid = find_grid(path, table, set(), numeric=False)
    if len(grid.header) != 1 + annotations + samples:
        raise disagreement(samples, len(grid.header) - 1 - annotations, "samples")
    return replace(grid, first_sample=1 + annotations)


def cls_columns(path: str) -> dict[str, list[str]]:
    """The column `class`, or each profile of a `#numeric` file, in the order of the table's samples."""
    lines = [line.strip() for _, line in islice(read_lines(path), 10_000) if line.strip()]
    if lines and lines[0].lower().replace(" ", "") == "#numeric" and len(lines) % 2 and len(lines) > 1:
        return {name.lstrip("# "): values.split() for name, values in zip(lines[1::2], lines[2::2], strict=True)}
    sizes = lines[0].split() if lines else []
    if len(lines) < 3 or len(sizes) != 3 or not lines[1].startswith("#"):
        raise InputError(
            f"{path} is not a CLS file, which has a line of three counts, then `#` and the classes' names, then a "
            "class for each sample. Correct it."
        )
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    if sizes[:2] != [str(len(labels)), str(len(names))]:
        raise InputError(
            f"{path}, line 1 declares {sizes[0]} samples in {sizes[1]} classes, but the file has {len(labels)} samples "
            f"and names {listed(names)}. Correct it."
        )
    met = list(dict.fromkeys(labels))
    if set(met) <= set(names):
        return {"class": labels}
    # GenePattern numbers the names from 0, while GSEA gives them to the codes in order of appearance.
    if not any(met == [str(code + start) for code in range(len(met))] for start in {0, int(len(met) == len(names))}):
        raise InputError(
            f"{path}: the codes appear in the order {listed(met)}, so programs disagree on which of {listed(names)} "
            "each one means. Write the classes' names in place of the codes."
        )
    if len(met) > len(names):
        raise InputError(f"{path} has the codes {listed(met)}, but names only {listed(names)}. Correct line 2.")
    return {"class": [names[met.index(label)] for label in labels]}
