"""Bad input stops the run before any job, with one message."""

import pytest

from tests.studies import oncosieve, run_study, simulated, write_study


def lose_a_file(folder, config):
    (folder / "features.tsv").unlink()


def misspell_a_column(folder, config):
    config["outcome"]["column"] = "obsreved"


def misspell_a_key(folder, config):
    config["models"]["lasso"]["penality"] = 1


def name_an_absent_class(folder, config):
    config["outcome"]["positive"] = "tumour"


def change_the_ids(folder, config):
    path = folder / "samples.tsv"
    path.write_text(path.read_text().replace("s00", "patient"))


def shrink_a_class(folder, config):
    path = folder / "samples.tsv"
    lines = path.read_text().splitlines()
    kept = [line for line in lines if "\tB\t" not in line] + [line for line in lines if "\tB\ttrain" in line][:2]
    path.write_text("\n".join(kept))


@pytest.mark.parametrize(
    ("spoil", "phrases"),
    [
        (lose_a_file, ["features.tsv", "does not exist", "cohorts"]),
        (misspell_a_column, ["samples.tsv", "outcome.column", "Did you mean 'observed'"]),
        (misspell_a_key, ["study.json", "models.lasso", "Did you mean 'penalty'"]),
        (name_an_absent_class, ["samples.tsv", "outcome.positive", "'A', 'B'"]),
        (change_the_ids, ["features.tsv", "samples.tsv", "patient00"]),
        (shrink_a_class, ["samples.tsv", "'B' has 2", "at least 3"]),
    ],
)
def test_one_message_and_no_output(tmp_path, spoil, phrases):
    config = write_study(tmp_path, simulated())
    spoil(tmp_path, config)
    run = run_study(tmp_path, config, check=False)
    [message] = (run.stdout + run.stderr).strip().splitlines()
    assert run.returncode == 1
    assert [phrase for phrase in phrases if phrase not in message] == [], message
    assert not (tmp_path / "results").exists()


def test_init_writes_a_study_that_plans_and_never_overwrites(tmp_path):
    oncosieve(tmp_path, "init", "new", check=True)
    assert "results/leukemia/report.html" in oncosieve(tmp_path / "new", "run", "--dry-run", check=True).stdout
    (tmp_path / "new/config/config.yaml").write_text("mine")
    assert "already exists" in oncosieve(tmp_path, "init", "new").stderr
    assert (tmp_path / "new/config/config.yaml").read_text() == "mine"


def test_invalid_yaml_is_placed(tmp_path):
    (tmp_path / "mine.yaml").write_text("study: a\n\tseed: 1")
    [message] = oncosieve(tmp_path, "run", "--configfile", "mine.yaml", "--cores", 1).stderr.splitlines()
    assert message.startswith("Error: mine.yaml, line 2")
