import os
import re
import sys

from oncosieve.errors import InputError
from oncosieve.normalize.registry import plain_step
from oncosieve.risk.settings import APPARENT, SIMULATED
from oncosieve.study.config import Study, parse_study
from oncosieve.study.plan import file_stamps, job_batches, plans_of, source_digests, truth_recipe
from oncosieve.study.preflight import check_inputs

DEFAULT_CONFIG = "config/config.yaml"
REPORTED = []  # each stage adds the files of its own that the report reads
ENVIRONMENT = "../../envs/oncosieve.yaml"


def unless_refused(work, *arguments):
    """Bad input ends the run here, with one message and nothing written."""
    try:
        return work(*arguments)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None


def read_study():
    if not config:
        raise InputError(f"There is no {DEFAULT_CONFIG} here. Give --configfile, or start one with `oncosieve init .`")
    paths = workflow.overwrite_configfiles or [DEFAULT_CONFIG]
    study = parse_study(dict(config), " and ".join(os.path.relpath(path) for path in paths))
    if workflow.is_main_process:
        check_inputs(study)
    return study


def checked_study():
    return unless_refused(read_study)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def ingest_settings(source, discovery):
    return {"ingest": study.ingest(source).plain(), "discovery": discovery, "files": file_stamps(source)}


def fit_settings(wildcards):
    return {"recipe": RECIPES[wildcards.model].plain(), "folds": study.risk.folds, "seed": study.seed}


def batch_settings(plan, model, draws):
    return {"recipe": RECIPES[model].plain(), "plan": PLANS[plan].plain(), "draws": draws}


def batch_files(plans, suffix=".npz"):
    """By plan and model."""
    return {
        plan: {
            model: expand(f"{HELD_OUT}{suffix}", plan=plan, model=model, draws=draws)
            for model, draws in BATCHES.get(plan, {}).items()
        }
        for plan in plans
    }


def batch_inputs(plans, suffix=".npz"):
    return [path for by_model in batch_files(plans, suffix).values() for paths in by_model.values() for path in paths]


def summary_settings(read, **more):
    costs = study.risk.model_dump(mode="json", include={"costs"})
    return {"files": batch_files(read), "eligible": study.eligible, "aim": costs, **more}
