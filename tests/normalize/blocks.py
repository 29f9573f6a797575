"""Blocks and chains for the tests of normalization."""

from dataclasses import replace

import numpy as np

from oncosieve.data.arrays import as_names
from oncosieve.normalize.chain import Chain
from oncosieve.normalize.registry import parse_step
from tests.studies import block_of


def chain_of(steps, block):
    return Chain([parse_step(step) for step in steps], block)


def fit(steps, block, counts=None):
    return chain_of(steps, block).fit(np.ones(len(block.samples), np.int64) if counts is None else np.array(counts))


def clinical(**columns):
    levels = {name: sorted(set(texts) - {None}) for name, texts in columns.items()}
    codes = [[np.nan if text is None else levels[name].index(text) for text in columns[name]] for name in columns]
    block = block_of(codes, levels={name: as_names(texts) for name, texts in levels.items()})
    return replace(block, features=as_names(columns))


def with_gaps(values, random, share=0.05):
    return np.where(random.random(values.shape) < share, np.nan, values)


def snps(values, pairs, **annotation):
    """`pairs` is like "A/G C/T", with the counted allele first."""
    counted, other = zip(*(pair.split("/") for pair in pairs.split()), strict=True)
    columns = {"allele": counted, "other_allele": other, **annotation}
    return block_of(values, annotation={key: as_names(texts) for key, texts in columns.items()})
