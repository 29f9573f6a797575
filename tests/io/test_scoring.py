from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncosieve.errors import InputError
from oncosieve.io.ingest import read_cohort
from oncosieve.io.sources import Inputs
from oncosieve.models.locked import load_model, save_model
from oncosieve.models.recipe import Recipe
from oncosieve.risk.scoring import score_files
from oncosieve.stats.resampling import whole_cohort
from tests.io.files import gct, geo, h5ad, plink, settings, tsv, write

RANDOM = np.random.default_rng(1)
IDS = [f"s{number:02}" for number in range(30)]
CALLS = pd.DataFrame(RANDOM.integers(0, 3, (8, 30)).astype(float), [f"g-{number}" for number in range(8)], IDS)
SHEET = pd.DataFrame({"class": np.where(CALLS.iloc[0] > 0, "B", "A"), "age": RANDOM.integers(40, 80, 30)}, IDS)


def locked(folder, chains, **keys):
    """A ridge model read back from its file, and its scores for the cohort."""
    ingest = settings(
        folder, tsv(CALLS), tsv(SHEET), outcome={"type": "binary", "column": "class", "positive": "B"}, **keys
    )
    cohort = read_cohort(ingest, discovery=True)
    model = Recipe.model_validate({"normalize": chains, "learner": {"method": "ridge"}}).fit(
        cohort, whole_cohort(cohort, 3, 1)
    )
    inputs = {key: value for key, value in ingest.plain().items() if key in Inputs.model_fields}
    save_model(replace(model, training=model.training | {"inputs": inputs}), folder / "model.zip")
    scores = model.predict(cohort.blocks).columns()["score"]
    assert np.ptp(scores) > 0.01
    return load_model(folder / "model.zip"), scores


@pytest.fixture(scope="module")
def simple(tmp_path_factory):
    return locked(tmp_path_factory.mktemp("model"), {"features": ["impute"]}, assay="genotype")


FORMATS = {
    "a.tsv": tsv,
    "wide.csv": lambda table: tsv(table.T, sep=";", decimal=","),
    "r.txt": lambda table: tsv(table, index_label=False),
    "wide_r.txt": lambda table: tsv(table.T, index_label=False),
    "annotated.csv": lambda table: tsv(
        table.assign(Entrez_Gene_Id=7, note="x").rename_axis("id").reset_index(), sep=","
    ),
    "a.xlsx": lambda table: table.to_excel,
    "wide.xlsx": lambda table: table.T.to_excel,
    "a.parquet": lambda table: table.to_parquet,
    "a.gct": gct,
    "geo.txt": geo,
    "a.h5ad": h5ad,
    "a.bed": plink,
}


@pytest.mark.parametrize("name", FORMATS)
def test_one_sample_alone_in_every_format(tmp_path, simple, name):
    model, scores = simple
    found = score_files(model, [write(tmp_path / name, FORMATS[name](CALLS[["s07"]][::-1]))], None)
    assert found["sample"].tolist() == ["s07"]
    np.testing.assert_allclose(found["score"], scores[[7]], rtol=1e-6)


@pytest.mark.parametrize("transposed", [False, True])
def test_features_that_the_model_does_not_need_are_no_obstacle(tmp_path, simple, transposed):
    model, scores = simple
    table = pd.concat([pd.DataFrame([["Inf"] * 30, ["low"] * 30, [9] * 30], ["x", "x", ""], IDS), CALLS])
    path = write(tmp_path / "a.tsv", tsv(table.T if transposed else table))
    np.testing.assert_array_equal(score_files(model, [path], None)["score"], scores)
    chosen = score_files(model, [path], write(tmp_path / "ids.txt", "id\ns09\ns02\n"))
    np.testing.assert_allclose(chosen["score"], scores[[2, 9]], rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "sheet", "message"),
    [
        (CALLS.rename(index={"g-3": "g.3"}), None, "lacks 1 of the 8 features.*'g-3' and 'g.3'"),
        (CALLS + 1, None, "is read as `assay: genotype`"),
        (CALLS.assign(s03=np.nan), None, "'s03' cannot be scored"),
        (CALLS.assign(s03="failed"), "id\ns03\n", "'failed' is not a number"),
        (CALLS, "s01\ns02\n", "Add a header line"),
    ],
)
def test_refusals(tmp_path, simple, table, sheet, message):
    with pytest.raises(InputError, match=message):
        score_files(simple[0], [write(tmp_path / "a.tsv", tsv(table))], sheet and write(tmp_path / "ids.txt", sheet))


def test_layers_covariates_and_the_collapse_rule(tmp_path):
    layers = {"a": str(tmp_path / "table.txt"), "b": write(tmp_path / "b.tsv", tsv(pd.concat([CALLS, CALLS**2])))}
    keys = {"assay": dict.fromkeys(layers, "log"), "collapse": {"b": "mean"}, "columns": {"covariates": "age"}}
    model, scores = locked(tmp_path, {"a": [], "b": [], "covariates": ["encode"]}, source={"features": layers}, **keys)
    arguments, sheet = [f"{layer}={path}" for layer, path in reversed(layers.items())], str(tmp_path / "sheet.txt")
    np.testing.assert_array_equal(score_files(model, arguments, sheet)["score"], scores)
    with pytest.raises(InputError, match="needs each sample's 'age'"):
        score_files(model, arguments, None)
    with pytest.raises(InputError, match="needs the layer 'a'"):
        score_files(model, arguments[:1], sheet)


def test_a_column_that_is_not_scored_is_named(tmp_path, simple, capsys):
    found = score_files(simple[0], [write(tmp_path / "a.tsv", tsv(CALLS.assign(s03="failed")))], None)
    assert len(found["sample"]) == 29
    assert "Not measurements: the columns 's03'" in capsys.readouterr().err
