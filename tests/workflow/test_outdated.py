from oncosieve.study.outdated import drop_replaced, set_aside


def test_only_a_result_without_a_successor_stays_set_aside(tmp_path):
    def write(names, text):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    def run(wanted, remade, text):
        paths = [str(tmp_path / name) for name in wanted]
        set_aside(tmp_path, paths, [str(tmp_path / name) for name in remade])
        write(remade, text)
        drop_replaced(tmp_path, paths)

    first = ["report.html", "models/a/model.zip", "models/b/model.zip", "validation/summary.tsv"]
    run(first, first, "old")
    write(["validation/notes.txt"], "mine")
    run(first[:2], first[:1], "new")
    files = (path for path in tmp_path.rglob("*.*") if path.parent.name != "work")
    assert {path.relative_to(tmp_path).as_posix(): path.read_text() for path in files} == {
        "report.html": "new",
        "models/a/model.zip": "old",
        "validation/notes.txt": "mine",
        "outdated/models/b/model.zip": "old",
        "outdated/validation/summary.tsv": "old",
    }
    assert not (tmp_path / "models/b").exists()
