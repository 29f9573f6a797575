import contextlib
import math

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from oncosieve.errors import InputError
from oncosieve.io.grid import single
from oncosieve.io.numbers import NumberStyle
from tests.io.files import TABLE, gct, geo, read, sheet_with, tsv

NAMES = st.text("abNA019-_.,;\"' é", min_size=1, max_size=5).map(str.strip).filter(lambda name: name.strip('",; '))


@settings(max_examples=60)
@given(
    features=st.lists(NAMES, min_size=1, max_size=5, unique=True),
    samples=st.lists(NAMES.map("s{}".format), min_size=2, max_size=5, unique=True),
    separator=st.sampled_from("\t,;"),
    decimal=st.sampled_from(".,"),
    transposed=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_table_comes_back_as_written(tmp_path_factory, features, samples, separator, decimal, transposed, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        random.normal(0, 10.0 ** random.integers(-9, 9), (len(features), len(samples))), features, samples
    )
    sheet = tsv(pd.DataFrame({"class": "A"}, samples), index_label="sample")
    saved = tsv(table.T if transposed else table, sep=separator, decimal=decimal, index_label="id")
    block = read(tmp_path_factory.mktemp("any"), saved, sheet).blocks["features"]
    assert (block.features.tolist(), block.samples.tolist()) == (sorted(features), sorted(samples))
    np.testing.assert_array_equal(block.values, table.loc[sorted(features), sorted(samples)].astype(np.float32))


@settings(max_examples=300)
@given(st.text("0123456789.,eE+- xnaif_", max_size=6), st.sampled_from(".,"))
def test_the_quick_parser_agrees_with_the_careful_one(cell, mark):
    if (quick := NumberStyle(mark=mark).read_plain(f"{cell}\n", "\n", 1)) is not None and not math.isnan(quick[0]):
        assert single(NumberStyle(mark=mark).read([cell])) == quick


EDITS = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.integers(0, 40),
        st.sampled_from([b"", b"\t", b"\n", b'"', b",", b"#", b"\xff", b"\0", b" x"]),
    ),
    min_size=1,
    max_size=4,
)


@settings(max_examples=150)
@given(st.sampled_from([tsv(), tsv(TABLE.T, sep=","), gct(), geo(), None]), EDITS)
def test_a_damaged_file_is_read_or_explained(tmp_path_factory, table, edits):
    content = (table or sheet_with(age=5)).encode()
    for start, length, insert in edits:
        start %= len(content) + 1
        content = content[:start] + insert + content[start + length :]
    with contextlib.suppress(InputError):
        cohort = read(tmp_path_factory.mktemp("damaged"), **{"table" if table else "sheet": content})
        block = cohort.blocks["features"]
        assert block.values.shape == (len(set(block.features)), len(cohort.samples))
