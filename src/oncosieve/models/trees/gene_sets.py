"""Gene sets, ranked by the out-of-bag error of a forest that sees one set alone (Pang et al. 2006)."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from oncosieve.data.arrays import Ints, as_names
from oncosieve.data.block import Block
from oncosieve.data.cohort import COVARIATES, Cohort
from oncosieve.data.labels import folded, trimmed
from oncosieve.data.stacking import stacked
from oncosieve.errors import InputError, listed
from oncosieve.io.formats import check_files
from oncosieve.io.text import read_lines
from oncosieve.models.learner import Batch
from oncosieve.models.trees.forest_findings import errors
from oncosieve.models.trees.random_forest import RandomForest

LEAST_FEATURES = 2


def read_gmt(path: str) -> dict[str, frozenset[str]]:
    """A line is a set's name, a description and its genes, between tabs."""
    sets: dict[str, frozenset[str]] = {}
    for number, line in read_lines(path):
        name, *rest = (trimmed(trimmed(cell).strip('"')) for cell in line.split("\t"))
        if not name and not any(rest):
            continue
        if not name or not rest:
            raise InputError(
                f"{path}, line {number}: a GMT file has a set's name, a description and then its genes, with tabs "
                "between them. Save it that way."
            )
        genes = frozenset(folded(gene) for gene in rest[1:] if gene)
        if sets.setdefault(name, genes) != genes:
            raise InputError(f"{path}, line {number}: {name!r} already names a different set. Rename one.")
    if not sets:
        raise InputError(f"{path} holds no gene set. Give a GMT file.")
    return sets


def check_gene_sets(paths: Mapping[str, str]) -> None:
    """By model, before any job starts."""
    for model, path in paths.items():
        check_files([path], f"Correct `models.{model}.gene_sets`")
        read_gmt(path)


def _rows_by_name(blocks: Mapping[str, Block]) -> dict[str, list[int]]:
    """Features answer to their ids and their symbols, in any letter case."""
    rows, start = defaultdict(list), 0
    for block in blocks.values():
        for column in (block.features, block.annotation.get("symbol", ())):
            for row, names in enumerate(column, start):
                for name in names.split("///"):
                    rows[folded(name)].append(row)
        start += len(block.features)
    return dict(rows)


def rank_gene_sets(cohort: Cohort, settings: RandomForest, path: str, seed: int) -> dict[str, Any]:
    """Of a normalized cohort, the least deviance first. Every set gets the same bags, so they compare fairly."""
    blocks = {layer: block for layer, block in cohort.blocks.items() if layer != COVARIATES}
    block, known, sets = stacked(blocks, cohort.samples), _rows_by_name(blocks), read_gmt(path)
    counts, found = np.ones(len(cohort.samples)), []
    batch = Batch(
        block.shared(), np.zeros(len(block.features), bool), cohort.outcome, cohort.units, counts[None], [seed]
    )
    settings.check(cohort.outcome, len(block.features))
    forests = settings.sweep(batch)
    for name, genes in sorted(sets.items()):
        rows: Ints = np.unique([row for gene in genes for row in known.get(gene, ())])
        if len(rows) >= LEAST_FEATURES:
            _, scores = forests.grow(0, math.isqrt(len(rows)), rows)
            measures = errors(cohort.outcome, scores, counts)
            measures.pop("class_errors", None)
            found.append({"set": name, "genes": len(genes), "features": len(rows), **measures})
    if not found:
        raise InputError(
            f"No set of {path} has {LEAST_FEATURES} of the features. It names genes such as "
            f"{listed(sorted(set().union(*sets.values())), most=3)}, and the features are such as "
            f"{listed(block.features, most=3)}. Use the same ids, or give the features a `symbol` column."
        )
    found.sort(key=lambda row: row["deviance"])
    return {key: (as_names if key == "set" else np.array)([row[key] for row in found]) for key in found[0]}
