"""`freerun plan`, `status` and `clean`: look at a study and its store."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from freerun.cli.workflow import DEFAULT_STUDY

StudyFile = Annotated[Path, Option(help="The study file.")]


def plan(configfile: StudyFile = DEFAULT_STUDY) -> None:
    """Check a study, and show what would be trained and why."""
    from freerun.study.planning import load_plan
    from freerun.study.reasons import reasons_to_train
    from freerun.study.store import Store
    from freerun.study.view import View

    store = Store()
    planned = load_plan(configfile, store)
    reasons = reasons_to_train(planned, View(store, planned.name).plan(), store)
    if rows := [(job.name, reason) for job, reason in reasons]:
        _print_table([("to train", "why"), *rows])
    else:
        typer.echo("Nothing to train.")
    jobs = planned.whole_run
    left = Counter(job.stage for key, job in jobs.items() if not store[key].is_finished())
    stages = f": {_counted(left)}" if left else ""
    typer.echo(f"\n{left.total()} of {len(jobs)} jobs to run{stages}.")


def status(
    configfile: Annotated[
        Path | None, Option(help="One study file.", show_default="all that have run here")
    ] = None,
) -> None:
    """Show each run's state, step, last validation score and time left."""
    from freerun.study.planning import load_plan, study_name
    from freerun.study.running.progress import State, failure
    from freerun.study.store import Store
    from freerun.study.view import View, last_plans

    store = Store()
    # What was started, since the file may have been edited in the meantime.
    started = [
        last
        for last in last_plans(store)
        if not configfile or last.study == study_name(configfile, store)
    ]
    for shown in started or [load_plan(configfile or DEFAULT_STUDY, store)]:
        states = {key: State.of(store[key]) for key in shown.whole_run}
        phases = Counter[str](state.phase for state in states.values())
        typer.echo(f"{shown.name} ({shown.study}), {len(states)} jobs: {_counted(phases)}\n")
        rows = [(run, states[key].phase, *states[key].columns()) for run, key in shown.runs.items()]
        _print_table([("run", "state", "step", "validation", "time left"), *rows])
        for key, state in states.items():
            if state.error:
                typer.echo(f"\n{failure(shown.jobs[key], state.error, View(store, shown.name))}")
        typer.echo()


def clean(
    row: Annotated[
        list[str] | None, Option(help="Delete this row's training instead, to train it again.")
    ] = None,
    configfile: Annotated[Path, Option(help="The study that --row is in.")] = DEFAULT_STUDY,
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="Only list what would go.")] = False,
) -> None:
    """Delete the results that no study in this folder uses any more."""
    from rich.filesize import decimal

    from freerun.study import tidying
    from freerun.study.planning import load_plan
    from freerun.study.store import Store

    store = Store()
    if not store.path.exists():
        typer.echo(f"Nothing to delete: there is no {store.path}.")
        return
    with store.reserve():
        if row:
            folders = tidying.trained_for(row, load_plan(configfile, store), store)
        else:
            folders = tidying.superseded(store)
        sizes = {folder: folder.size() for folder in folders}
        _print_table((folder.key, folder.title(), decimal(size)) for folder, size in sizes.items())
        if not dry_run:
            tidying.delete(folders, store)
    verb = "Would delete" if dry_run else "Deleted"
    typer.echo(f"{verb} {len(folders)} jobs, {decimal(sum(sizes.values()))}.")


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _print_table(rows: Iterable[Sequence[str]]) -> None:
    """Never wrapped or cut, so that it can be searched."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
