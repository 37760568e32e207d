"""Tables by kind, each as Markdown, LaTeX and CSV."""

from collections.abc import Callable
from pathlib import Path

from freerun.files import atomically
from freerun.report.comparison import compare
from freerun.report.constants import schedules_table, settings_table
from freerun.report.data import corpus_table, data_table
from freerun.report.latex import latex
from freerun.report.markdown import markdown
from freerun.report.results import Findings, Result
from freerun.report.run_tables import cost_table, diagnostics_table, sweep_table
from freerun.report.score_table import score_table
from freerun.report.specs import Kind, TableSpec
from freerun.report.table import Table
from freerun.report.text import write_csv

BUILDERS: dict[Kind, Callable[[str, TableSpec, Findings], Table]] = {
    "scores": lambda name, _, findings: score_table(name, compare(findings, name)),
    "corpus": corpus_table,
    "schedules": schedules_table,
    "settings": settings_table,
    "cost": cost_table,
    "sweep": sweep_table,
    "diagnostics": diagnostics_table,
    "data": data_table,
}


def write_table(findings: Findings | list[Result], name: str, folder: Path) -> Table:
    """Write `folder/<name>.{md,tex,csv}`. Results on their own have the one table `main`."""
    if isinstance(findings, list):
        findings = Findings(findings)
    spec = findings.tables[name]
    table = BUILDERS[spec.kind](name, spec, findings)
    for suffix, render in {"md": markdown, "tex": latex}.items():
        with atomically(folder / f"{name}.{suffix}") as partial:
            partial.write_text(render(table), encoding="utf-8")
    write_csv(folder / f"{name}.csv", table.fields, table.records)
    return table
