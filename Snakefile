# oncosieve: edit config/config.yaml, then run `snakemake --cores N`.

from snakemake.utils import min_version

min_version("9.0")


include: "workflow/rules/common.smk"


# --configfile would merge into the default config, and the example's cohorts would leak into the user's study.
if not workflow.overwrite_configfiles and os.path.exists(DEFAULT_CONFIG):

    configfile: DEFAULT_CONFIG


study = checked_study()
RESULTS = f"results/{study.study}"
CODE = source_digests()

if isinstance(study, Study):
    RECIPES = study.recipes

    wildcard_constraints:
        model=one_of(RECIPES),
        cohort=one_of(study.cohorts.validation),

    include: "workflow/rules/ingest.smk"
    include: "workflow/rules/normalize.smk"
    include: "workflow/rules/screen.smk"
    include: "workflow/rules/risk.smk"
    include: "workflow/rules/lock.smk"
    include: "workflow/rules/trees.smk"
    include: "workflow/rules/validate.smk"

    REPORTED += rules.ingest_discovery.output


if study.design:

    include: "workflow/rules/design.smk"


if study.sample_size:

    include: "workflow/rules/sample_size.smk"


include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.write_report.input,
        rules.write_report.output,
