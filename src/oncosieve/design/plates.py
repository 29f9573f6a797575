"""Assays to plates and wells."""

import re

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Names, as_names
from oncosieve.design.balance import by_kind, class_counts, deal, means_by
from oncosieve.design.settings import Allocate
from oncosieve.errors import InputError

_ROWS = {6: 2, 12: 3, 24: 4, 48: 6, 96: 8, 384: 16}


def usable_wells(allocate: Allocate) -> Names:
    """Down each column in turn. A plate of no standard size has numbered places."""
    rows, places = _ROWS.get(allocate.plate_size), range(allocate.plate_size)
    wells = [f"{chr(65 + place % rows)}{place // rows + 1:02}" if rows else str(place + 1) for place in places]

    def plain(well: str) -> str:
        return re.sub(r"(?<!\d)0+", "", well.upper())

    reserved = set(map(plain, allocate.reserved_wells))
    for well in sorted(reserved - set(map(plain, wells))):
        raise InputError(
            f"`design.allocate.reserved_wells` has {well!r}, but the wells run from {wells[0]} to {wells[-1]}. "
            "Correct it."
        )
    return as_names(well for well in wells if plain(well) not in reserved)


def _spread(kinds: list[tuple[Ints, Ints]], plates: int) -> tuple[list[Ints], Ints]:
    """How many blocks of each kind each plate takes, and each plate's controls and cases."""
    loads, shares = np.zeros((plates, 2), np.int64), []
    for kind, members in kinds:
        share = np.full(plates, len(members) // plates)
        share[np.lexsort((loads.sum(axis=1), loads @ (kind > 0)))[: len(members) % plates]] += 1
        loads += share[:, None] * kind
        shares.append(share)
    return shares, loads


def lay_out(
    blocks: Ints, classes: Ints, terms: Floats, wells: Names, stage: int, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """A plate and a place among `wells` for each assay. A block shares a plate; the classes are spread evenly."""
    counts = class_counts(blocks, classes)
    if (largest := counts.sum(axis=1).max()) > len(wells):
        raise InputError(
            f"Stage {stage} has {largest:,} assays of one patient, matched set or pool, which must share a plate, but "
            f"a plate has {len(wells):,} free wells. Raise `design.allocate.plate_size`, or lower `replicates`."
        )
    kinds, count = by_kind(counts), -(-len(blocks) // len(wells))
    while (spread := _spread(kinds, count))[1].sum(axis=1).max() > len(wells):
        count += 1
    if not spread[1].all():
        raise InputError(
            f"Stage {stage} has {counts[:, 1].sum():,} assays of cases and {counts[:, 0].sum():,} of controls for "
            f"{count:,} plates, so some plate would hold one class only. Use larger plates, or more even classes."
        )
    means, plate_of = means_by(blocks, terms), np.empty(len(counts), np.int64)
    for (_, members), sizes in zip(kinds, spread[0], strict=True):
        plate_of[members] = deal(means[members], sizes, random)
    plates = random.permutation(count)[plate_of[blocks]]
    order, places = np.lexsort((random.random(len(plates)), plates)), np.empty(len(plates), np.int64)
    places[order] = np.arange(len(plates)) - plates[order].searchsorted(plates[order])
    return plates, places
