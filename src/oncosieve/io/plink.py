"""PLINK 1 genotypes: a .bed file with its .bim and .fam."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from oncosieve.data.arrays import Ints, Names, as_names
from oncosieve.data.block import Block
from oncosieve.data.labels import trimmed
from oncosieve.errors import InputError
from oncosieve.io import limits
from oncosieve.io.sources import plink_files
from oncosieve.io.table import Request, wanted_places
from oncosieve.io.text import read_lines


def _six_fields(path: str) -> Iterator[list[str]]:
    for line, text in read_lines(path):
        limits.check_limit(path, line, limits.MOST_FEATURES, "lines", "Filter it with PLINK.")
        if len(fields := trimmed(text).split()) == 6:
            yield fields
        elif fields:
            raise InputError(f"{path}, line {line:,} has {len(fields)} fields, where PLINK writes 6. Correct it.")


def fam_columns(path: str) -> dict[str, list[str]]:
    if not (rows := list(_six_fields(path))):
        raise InputError(f"{path} is empty. Export it again.")
    family, sample, father, mother, sex, phenotype = map(list, zip(*rows, strict=True))
    columns = {"sample": sample, "family": family, "father": father, "mother": mother}
    columns["sex"] = [{"1": "male", "2": "female"}.get(code, "") for code in sex]
    # 0 is missing beside 1 and 2, but without a 2 it may as well mean a control.
    codes = set(phenotype) - {"-9", "NA"}
    status = codes <= {"0", "1", "2"} and codes != {"0", "1"}
    columns["phenotype"] = ["" if code == "-9" or (status and code == "0") else code for code in phenotype]
    if status:
        columns["class"] = [{"1": "control", "2": "case"}.get(code, "") for code in phenotype]
    return columns


class Plink:
    def __init__(self, path: str, request: Request) -> None:
        self.path, self._bim, self._fam = plink_files(path)
        self._request, self._samples = request, fam_columns(self._fam)["sample"]
        self.notes: list[str] = []
        self.features: list[str] = []

    def samples(self, quickly: bool = False) -> list[str]:
        return self._samples

    @cached_property
    def snps(self) -> Names:
        """The six fields of each SNP."""
        snps = np.array(list(_six_fields(self._bim)), object).reshape(-1, 6)
        if Path(self.path).stat().st_size != 3 + len(snps) * -(-len(self._samples) // 4) or not len(snps):
            raise InputError(
                f"{self.path} is not the size that the {len(snps):,} SNPs of {self._bim} and the "
                f"{len(self._samples):,} samples of {self._fam} need. Export the three files again, together."
            )
        for snp in (unnamed := np.flatnonzero(snps[:, 1] == ".")):
            snps[snp, 1] = ":".join([snps[snp, 0], snps[snp, 3], *sorted(snps[snp, 4:])])
        if len(unnamed):
            self.notes.append(f"{self._bim}: {len(unnamed):,} SNPs without an id are named by position and alleles.")
        return snps

    def read(self) -> Block:
        self.features = self.snps[:, 1].tolist()
        rows = wanted_places(self.features, self._request.features)
        return self.block(rows, wanted_places(self._samples, self._request.samples))

    def block(self, rows: Ints, columns: Ints) -> Block:
        """The SNPs and samples at these places in the files."""
        from bed_reader import open_bed

        snps = self.snps
        limits.check_shape(self.path, len(rows), len(columns))
        with limits.reading(self.path, "PLINK genotypes"):
            bed = open_bed(Path(self.path), len(self._samples), len(snps), count_A1=True, num_threads=1)
            values = bed.read(np.s_[columns, rows], dtype="float32", order="F").T
        fields = {"chromosome": 0, "position": 3, "allele": 4, "other_allele": 5}
        annotation = {name: snps[rows, place] for name, place in fields.items()}
        return Block(values, snps[rows, 1], as_names(self._samples)[columns], self.path, annotation)
