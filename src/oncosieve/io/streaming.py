"""Genotypes that are too many to hold, read a piece at a time."""

import numpy as np

from oncosieve.data.arrays import Ints, Names
from oncosieve.data.block import Block
from oncosieve.errors import InputError, listed
from oncosieve.io.annotation import read_symbols
from oncosieve.io.features import read_block
from oncosieve.io.formats import open_grid, open_table
from oncosieve.io.identity import repeated
from oncosieve.io.plink import Plink
from oncosieve.io.sources import Ingest
from oncosieve.io.table import Request


def _only_table(ingest: Ingest) -> str:
    [path] = ingest.source.features.values()
    return path


def spaced_snps(ingest: Ingest, count: int) -> frozenset[str]:
    """The ids of SNPs from all over the file."""
    names = Plink(_only_table(ingest), Request()).snps[:, 1]
    if twice := repeated(names.tolist()):
        raise InputError(
            f"{_only_table(ingest)} has several rows for the SNP {listed(twice)}. Keep one for each, as "
            "`plink2 --rm-dup` does."
        )
    return frozenset(names[np.linspace(0, len(names) - 1, count).astype(np.int64)])


class Stream:
    """Any SNPs of a .bed file, by their places in it, for these samples."""

    def __init__(self, ingest: Ingest, samples: Names) -> None:
        self._plink = Plink(_only_table(ingest), Request())
        place = {name: column for column, name in enumerate(self._plink.samples())}
        self._columns, self.size = np.array([place[name] for name in samples]), len(self._plink.snps)
        paths = filter(None, ingest.source.annotation.values())
        self._symbols = [
            read_symbols(open_grid(path, {"symbol"}, numeric=False), self._plink.snps[:, 1]) for path in paths
        ]

    def __call__(self, places: Ints) -> Block:
        block = self._plink.block(places, self._columns)
        for symbols in self._symbols:
            block.annotation["symbol"] = symbols[places]
        return block


def read_named(ingest: Ingest, samples: Names, features: Names) -> Block:
    """Those of the features that the cohort's table has."""
    source, [layer], wanted = ingest.source, ingest.assay, frozenset(samples)
    request = Request(wanted, frozenset(features), wanted, source.features_in, source.feature_id, source.ignore)
    return read_block(open_table(_only_table(ingest), request), ingest.collapse_rule(layer))
