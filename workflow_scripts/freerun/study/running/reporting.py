"""From a report job's settings and the store to tables, figures and the page."""

import platform
import tempfile
from collections.abc import Callable, Collection, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from freerun import __version__
from freerun.corpus.cleaning import SUMMARY, raw_references
from freerun.files import read_json
from freerun.report.figures import write_figure
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import Findings, Grid, Result, Setup
from freerun.report.scores import write_scores
from freerun.report.specs import TableSpec
from freerun.report.tables import write_table
from freerun.study.plan import Job, Plan
from freerun.study.running.stages import CHOICE
from freerun.study.store import JobFolder, Store
from freerun.study.view import View
from freerun.training.task import RECORD

PAGE = "report.html"
LIBRARIES = ("sacrebleu", "numpy", "matplotlib")


def report(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    """The `report` stage. Its needs are named by their keys."""
    _write(_gather(job, needs, errors={}), folder.output)


def write_partial_report(plan: Plan, store: Store) -> Path:
    """Show the report of whatever has finished, and return the page. The store is only read."""
    key, view = plan.targets["all"][-1], View(store, plan.name)
    if store[key].is_finished():
        view.show_partial(plan, store[key].result)
        return view.path / PAGE
    finished = {key: store[key].result for key in plan.targets["all"] if store[key].is_finished()}
    findings = _gather(plan.jobs[key], finished, _errors(plan, store, finished))
    with tempfile.TemporaryDirectory() as folder:
        _write(findings, Path(folder))
        view.show_partial(plan, Path(folder))
    return view.path / PAGE


def _errors(plan: Plan, store: Store, finished: Collection[str]) -> dict[str, str]:
    """For each job that failed, or that waits for one that did, the failure."""
    errors: dict[str, str] = {}
    for key, job in plan.jobs.items():
        if key in finished:
            continue
        if inherited := [errors[need] for need in job.needs.values() if need in errors]:
            errors[key] = inherited[0]
        elif (error := store[key].error()) is not None:
            errors[key] = f"{job.title}: {error}"
    return errors


def _write(findings: Findings, output: Path) -> None:
    tables = [write_table(findings, name, output / "tables") for name in findings.tables]
    figures = [
        write_figure(name, spec, findings, output / "figures")
        for name, spec in findings.figures.items()
    ]
    if findings.name:  # the job of one table or figure does not belong to one study
        from freerun.report.page import write_page

        write_scores(findings.results, output)
        write_page(findings, tables, figures, output / PAGE)


def _gather(job: Job, finished: Mapping[str, Path], errors: Mapping[str, str]) -> Findings:
    settings = job.settings

    @cache
    def read(key: str, file: str) -> dict[str, Any]:
        """Empty if the job is not finished, or is not of the kind that writes the file."""
        is_there = key in finished and (finished[key] / file).exists()
        return read_json(finished[key] / file) if is_there else {}

    setups = [Setup(**setup) for setup in settings["setups"]]
    languages = {setup.dataset: setup.source_language for setup in setups}
    results, corpora = [], {setup.dataset: {setup.corpus: None} for setup in setups}
    for entry in settings["entries"]:
        results.append(_result(entry, languages[entry["dataset"]], finished, errors, read))
        corpora[entry["dataset"]][entry.get("corpus", "")] = None
    tables, figures = settings.get("tables", []), settings.get("figures", [])
    return Findings(
        results,
        name=settings.get("name", ""),
        setups=setups,
        summaries={
            dataset: [summary for key in keys if (summary := read(key, SUMMARY))]
            for dataset, keys in corpora.items()
        },
        tables={name: TableSpec.model_validate_json(spec) for name, spec in tables},
        figures={name: FigureSpec.model_validate_json(spec) for name, spec in figures},
        jobs_left=len(job.needs.keys() - finished.keys()),
        versions=_versions(results),
        grid=_grid,
    )


def _result(
    entry: dict[str, Any],
    language: str,
    finished: Mapping[str, Path],
    errors: Mapping[str, str],
    read: Callable[[str, str], dict[str, Any]],
) -> Result:
    """An entry lacks the jobs that its table or figure does not wait for."""
    place, split = dict(entry), entry["split"]
    corpus, run, output, diagnostics = (
        place.pop(field, "") or "" for field in ("corpus", "run", "output", "diagnostics")
    )
    scores = place.pop("scores", [])
    # A further metric counts only beside the task's own, so that any two runs have some in common.
    is_scored = bool(scores) and scores[0] in finished
    scored = [finished[key] for key in scores if is_scored and key in finished]
    error = next((errors[key] for key in [*scores, diagnostics] if key in errors), None)
    text = finished.get(corpus)
    source = text and text / f"{split}.src"
    record = read(run, RECORD)
    return Result(
        **place,
        state="finished" if scored else "failed" if errors.keys() & scores else "missing",
        error=error,
        scores=scored[0] if scored else None,
        added_scores=scored[1:],
        source=source,
        references=raw_references(text, split) if text else [],
        output=(finished[output] / "output.txt" if output in finished else None)
        if output
        else source,
        run=finished.get(run),
        is_diagnosed=bool(diagnostics),
        diagnostics=finished.get(diagnostics),
        source_language=language,
        trained_on=read(corpus, SUMMARY).get("sources_also_in", {}).get("train", 0),
        record=record,
        collapse=record.get("collapse"),
        choice=read(run, CHOICE),
    )


def _versions(results: list[Result]) -> dict[str, str]:
    versions = {"freerun": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    for name in ("freerun", "torch"):
        if used := sorted({result.record[name] for result in results if result.record}):
            versions[f"{name} in training"] = ", ".join(used)
    return versions


def _grid(schedule: dict[str, Any]) -> Grid | None:
    from freerun.strategies.curves import keep_gold_grid  # which imports torch

    return keep_gold_grid(**schedule)
