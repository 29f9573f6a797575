from pathlib import Path

from oncosieve.jobs import logged
from oncosieve.report.page import write_report
from oncosieve.report.results import BaseResults, Results
from oncosieve.study.config import Study, parse_study

with logged(snakemake.log[0]):
    study, page = parse_study(snakemake.params.settings), Path(snakemake.output.page)
    write_report((Results if isinstance(study, Study) else BaseResults)(study, page.parent), page)
