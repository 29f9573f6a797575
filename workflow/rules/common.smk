import os
import re
import sys

from oncosieve.errors import InputError
from oncosieve.normalize.registry import plain_step
from oncosieve.study.config import parse_study
from oncosieve.study.plan import file_stamps, repeat_batches, source_digests
from oncosieve.study.preflight import check_inputs

DEFAULT_CONFIG = "config/config.yaml"
ENVIRONMENT = "../../envs/oncosieve.yaml"


def checked_study():
    """The config as settings. Bad input ends the run here, with one message and nothing written."""
    try:
        if not config:
            raise InputError(
                f"There is no {DEFAULT_CONFIG} here. Give --configfile, or start one with `oncosieve init .`"
            )
        paths = workflow.overwrite_configfiles or [DEFAULT_CONFIG]
        study = parse_study(dict(config), " and ".join(os.path.relpath(path) for path in paths))
        if workflow.is_main_process:
            check_inputs(study)
        return study
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def ingest_settings(source, discovery):
    return {"ingest": study.ingest(source).plain(), "discovery": discovery, "files": file_stamps(source)}


def fit_settings(wildcards):
    return {"recipe": RECIPES[wildcards.model].plain(), "folds": study.risk.folds, "seed": study.seed}


def report_inputs():
    inputs = {
        "discovery": rules.ingest_discovery.output.cohort,
        "normalized": rules.normalize_discovery.output.cohort,
        "screen": rules.screen_features.output.table,
    }
    if RECIPES:
        inputs["risk"] = rules.summarise_risk.output
        inputs["models"] = [
            *expand(rules.lock_model.output.model, model=RECIPES),
            rules.select_model.output.model,
        ]
    if RECIPES and study.cohorts.validation:
        inputs["cohorts"] = expand(rules.ingest_validation.output.cohort, cohort=study.cohorts.validation)
        inputs["validation"] = rules.validate_models.output
    return inputs
