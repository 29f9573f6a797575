"""Several layers as one matrix."""

from collections.abc import Mapping

import numpy as np

from oncosieve.data.arrays import Names
from oncosieve.data.block import Block
from oncosieve.data.cohort import ONLY_LAYER, qualified


def stacked(blocks: Mapping[str, Block], samples: Names) -> Block:
    """The layers one after another. Where there are several, the annotation `layer` says whose each feature is."""
    if list(blocks) == [ONLY_LAYER]:
        return blocks[ONLY_LAYER]
    values = np.vstack([np.empty((0, len(samples)), np.float32), *(block.values for block in blocks.values())])
    return Block(
        values,
        qualified({layer: block.features for layer, block in blocks.items()}),
        samples,
        " and ".join(block.origin for block in blocks.values()),
        stacked_annotation(blocks),
    ).shared()


def stacked_annotation(blocks: Mapping[str, Block]) -> dict[str, Names]:
    tables = [
        (block.annotation | ({"layer": np.full(len(block.features), layer, object)} if len(blocks) > 1 else {}), block)
        for layer, block in blocks.items()
    ]
    return {
        name: np.concatenate([table.get(name, np.full(len(block.features), "", object)) for table, block in tables])
        for name in dict.fromkeys(name for table, _ in tables for name in table)
    }


def symbols_of(blocks: Mapping[str, Block]) -> dict[str, str]:
    """The gene symbols that are known, by qualified feature name."""
    names = qualified({layer: block.features for layer, block in blocks.items()})
    symbols = stacked_annotation(blocks).get("symbol", ())
    return {name: symbol for name, symbol in zip(names, symbols, strict=False) if symbol}
