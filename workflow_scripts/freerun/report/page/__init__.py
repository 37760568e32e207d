"""`report.html`: a study's results as one file that opens offline."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from freerun.files import atomically
from freerun.report.answer import answer
from freerun.report.figures import Drawing
from freerun.report.page.examples import contrasts
from freerun.report.results import Findings, Result
from freerun.report.table import Table

MOST_PLOTS = 150
MOST_UNFINISHED = 100


def write_page(
    findings: Findings, tables: list[Table], figures: list[Drawing], output: Path
) -> None:
    environment = Environment(
        loader=PackageLoader("freerun.report.page", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["settings"] = as_settings
    shown, left_out = contrasts(findings)
    page = environment.get_template("report.html.jinja").render(
        findings=findings,
        answer=answer(findings),
        unfinished=unfinished(findings),
        most_unfinished=MOST_UNFINISHED,
        tables=[
            {
                "name": table.name,
                "is_data": findings.tables[table.name].kind == "data",
                "html": replace(table, signatures=[]).as_html(),
            }
            for table in tables
        ],
        figures=thinned(figures),
        contrasts=shown,
        contrasts_left_out=left_out,
        signatures=list(dict.fromkeys(each for table in tables for each in table.signatures)),
    )
    with atomically(output) as partial:
        partial.write_text(page, encoding="utf-8")


def unfinished(findings: Findings) -> list[Result]:
    """One result of each run that lacks something, the failed ones first."""
    runs: dict[tuple[str, str, str, int], Result] = {}
    for each in sorted(findings.results, key=lambda each: each.error is None):
        if each.state != "finished" or each.error:
            runs.setdefault((each.dataset, each.model, each.strategy, each.seed), each)
    return list(runs.values())


def thinned(figures: list[Drawing]) -> list[Drawing]:
    """The largest figures give up plots until the page has room for them all."""
    plots = [list(figure.plots) for figure in figures]
    for _ in range(sum(map(len, plots)) - max(MOST_PLOTS, len(plots))):
        max(plots, key=len).pop()
    return [replace(figure, plots=kept) for figure, kept in zip(figures, plots, strict=True)]


def as_settings(values: dict[str, Any]) -> str:
    """As a study file would have them. A key without a value is chosen from the data."""
    return ", ".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
        if value is not None
    )
