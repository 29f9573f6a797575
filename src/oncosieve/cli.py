"""The `oncosieve` command."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from platformdirs import user_cache_path

from oncosieve.digest import PACKAGE
from oncosieve.errors import InputError
from oncosieve.jobs import is_writable

# A wheel carries the workflow inside the package; a checkout has it at its root.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
STUDY_FILES = ("config/config.yaml", "resources/golub")


def run(arguments: list[str]) -> None:
    """Become Snakemake, so that signals and the exit status are its own."""
    from oncosieve.study.config_file import check_config_file

    parser = argparse.ArgumentParser(prog="oncosieve run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[])
    for path in parser.parse_known_args(arguments)[0].configfile:
        check_config_file(path)
    if not is_writable(user_cache_path()):  # as on many compute nodes; Snakemake does not start without a cache
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", str(BUNDLE / "Snakefile"), *arguments])


def init(folder: Path) -> None:
    for name in STUDY_FILES:
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists, and would be overwritten. Choose another folder.")
    for name in STUDY_FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (BUNDLE / name).is_dir() else shutil.copy)(BUNDLE / name, folder / name)
    print(f"Wrote the example study. Edit {folder / STUDY_FILES[0]}, then in {folder} run: oncosieve run --cores 2")


def predict(model: str, features: list[str], samples: str | None) -> None:
    from oncosieve.io.results import print_table
    from oncosieve.models.locked import load_model
    from oncosieve.risk.scoring import score_files

    print_table(score_files(load_model(model), features, samples), sys.stdout)


def methods() -> None:
    from oncosieve.study.reference import method_list

    print(method_list())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="oncosieve", description="Discovery-to-validation biomarker studies.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run a study; every further argument goes to Snakemake")
    commands.add_parser("init", help="write an example study to edit").add_argument("folder", type=Path)
    commands.add_parser("methods", help="list each method with its outcomes and settings")
    scoring = commands.add_parser("predict", help="print a locked model's predictions as TSV")
    scoring.add_argument("model", help="a model.zip")
    scoring.add_argument("features", nargs="+", help="a table of raw features; for several layers, LAYER=TABLE")
    scoring.add_argument("--samples", metavar="SHEET", help="score only this sheet's samples")
    return parser


def main() -> None:
    try:
        if sys.argv[1:2] == ["run"]:
            run(sys.argv[2:])
        arguments = vars(_parser().parse_args())
        {"init": init, "predict": predict, "methods": methods}[arguments.pop("command")](**arguments)  # type: ignore[operator]
    except BrokenPipeError:  # as under `| head`
        os._exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
