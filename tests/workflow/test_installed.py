"""Away from the checkout, and without a home folder."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.studies import ROOT


def python(folder, *arguments, **variables):
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": "", "ONCOSIEVE_CACHE": ""}
    command, environment = [sys.executable, *arguments], os.environ | homeless | variables
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout + run.stderr


def test_the_wheel_plans_its_example_and_holds_no_users_file(tmp_path):
    pytest.importorskip("hatchling")
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "results", "records", "tests"))
    for folder in (".", "config", "envs", "resources", "resources/golub", "workflow"):
        (source / folder / "patients.tsv").touch()
    python(source, "-m", "hatchling", "build", "--target", "wheel")
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert [name for name in wheel.namelist() if "patients" in name or not name.startswith("oncosieve")] == []
        wheel.extractall(site)
    command = ("-c", "from oncosieve.cli import BUNDLE, main; print(BUNDLE); main()")
    assert str(site) in python(tmp_path, *command, "init", "my study", PYTHONPATH=str(site))
    assert "results/leukemia/report.html" in python(tmp_path / "my study", *command, "run", "-n", PYTHONPATH=str(site))


def test_a_kernel_runs_without_a_cache(tmp_path):
    script = (
        "from oncosieve.core.jit import kernel\n"
        "def double(x: int) -> int: return 2 * x\n"
        "double.__module__ = 'oncosieve.core.jit'\n"
        "print('gives', kernel(double)(21))"
    )
    output = python(tmp_path, "-c", script)
    assert "gives 42" in output
    assert "Set ONCOSIEVE_CACHE" in output
