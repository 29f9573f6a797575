"""Assembling the page."""

import warnings
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from oncosieve.io.atomic import replacing
from oncosieve.report import clinical, estimators, methods, paths, performance, quality, samples, screen, signature
from oncosieve.report.canvas import house_style
from oncosieve.report.results import Results
from oncosieve.report.verdict import judge

SECTIONS = (
    samples.section,
    quality.section,
    screen.section,
    performance.risk_section,
    estimators.section,
    signature.section,
    paths.section,
    performance.validation_section,
    clinical.section,
    methods.section,
)


def write_report(results: Results, path: str | Path) -> None:
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser draws the text
        sections = [section for build in SECTIONS if (section := build(results))]
    environment = Environment(
        loader=PackageLoader("oncosieve.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    page = environment.get_template("report.html").render(
        study=results.study.study, verdict=judge(results), sections=sections
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")
