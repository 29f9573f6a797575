import json
import zipfile

import pytest

from oncosieve.errors import InputError
from oncosieve.models.locked import load_model, save_model
from oncosieve.stats.resampling import whole_cohort
from tests.studies import recipe_of, simulated


@pytest.fixture
def path(tmp_path):
    cohort = simulated()
    save_model(recipe_of({"method": "lasso"}).fit(cohort, whole_cohort(cohort, 5, 1)), tmp_path / "model.zip")
    return tmp_path / "model.zip"


def rewrite(path, suffix, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name.endswith(suffix) else content)


def test_an_altered_array_is_refused(path):
    rewrite(path, ".npy", lambda content: content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(InputError, match=r"model\.zip is not an intact"):
        load_model(path)


def test_swapped_labels_are_refused(path):
    rewrite(path, "model.json", lambda content: content.replace(b'"A"', b'"C"'))
    with pytest.raises(InputError, match="does not match its hash"):
        load_model(path)


def test_a_newer_format_is_named(path):
    rewrite(path, "model.json", lambda content: json.dumps(json.loads(content) | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        load_model(path)


def test_any_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"model\.zip"):
            load_model(path)
