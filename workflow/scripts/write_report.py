from pathlib import Path

from oncosieve.jobs import logged
from oncosieve.report.page import write_report
from oncosieve.report.results import Results
from oncosieve.study.config import parse_study

with logged(snakemake.log[0]):
    page = Path(snakemake.output.page)
    write_report(Results(parse_study(snakemake.params.settings), page.parent), page)
