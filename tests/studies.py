"""Small cohorts and studies for tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from oncosieve.data.arrays import as_names
from oncosieve.data.block import Block
from oncosieve.data.cohort import ONLY_LAYER, Cohort
from oncosieve.data.outcome import Classes
from oncosieve.models.recipe import Recipe

ROOT = Path(__file__).parents[1]


def block_of(values, **fields):
    values = np.ascontiguousarray(values, np.float32)
    features, samples = (
        as_names(f"{letter}{i:04}" for i in range(size)) for letter, size in zip("gs", values.shape, strict=True)
    )
    return Block(values, features, samples, **fields).shared()


def cohort_of(values, outcome, units=None):
    block = block_of(values)
    units = np.arange(len(block.samples)) if units is None else np.asarray(units)
    return Cohort(block.samples, outcome, units, {ONLY_LAYER: block})


def classes_of(codes):
    codes = np.asarray(codes, np.int64)
    return Classes("binary" if codes.max() == 1 else "multiclass", tuple("ABCDEFG"[: codes.max() + 1]), codes)


def simulated(kind="binary", samples=48, features=60, signal=1.5, seed=0):
    """A cohort whose first six features carry the outcome, unless `signal` is 0."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((features, samples))
    codes = random.permutation(samples) % (2 if kind == "binary" else 3)
    for row in range(min(6, features)):
        values[row] += signal * (codes == 1 + row % codes.max())
    return cohort_of(values * random.uniform(0.5, 2, (features, 1)) + 8, classes_of(codes))


def recipe_of(learner, steps=("impute",)):
    return Recipe.model_validate({"normalize": {ONLY_LAYER: steps}, "learner": learner})


def write_study(folder, cohort, **overrides):
    """Write a cohort's files, with every fourth sample for validation. Gives a quick config that reads them."""
    block = cohort.blocks[ONLY_LAYER]
    pd.DataFrame(block.values, block.features, block.samples).to_csv(
        folder / "features.tsv", sep="\t", index_label="id"
    )
    splits = np.where(np.arange(len(cohort.samples)) % 4 == 3, "test", "train")
    sheet = pd.DataFrame({"sample": cohort.samples, **cohort.outcome.columns(), "split": splits})
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    files = {"features": "features.tsv", "samples": "samples.tsv"}
    outcome = {"type": cohort.outcome.kind, "column": "observed"}
    config = {
        "study": "demo",
        "assay": "log",
        "outcome": outcome | ({"positive": "B"} if cohort.outcome.kind == "binary" else {}),
        "cohorts": {
            "discovery": files | {"where": {"split": "train"}},
            "validation": {"later": files | {"where": {"split": "test"}}},
        },
        "models": {"lasso": {"method": "lasso"}},
        "risk": {"folds": 5, "repeats": 1},
    }
    return config | overrides


def oncosieve(folder, *arguments, **options):
    command = [Path(sys.executable).with_name("oncosieve"), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


def run_study(folder, config, *arguments, cores=2, check=True, **options):
    """Run a study through Snakemake."""
    (folder / "study.json").write_text(json.dumps(config))
    run = oncosieve(folder, "run", *arguments, "--configfile", "study.json", "--cores", cores, **options)
    assert not check or run.returncode == 0, run.stderr
    return run


def read_result(folder, name, study="demo"):
    return pd.read_csv(folder / "results" / study / name, sep="\t")
