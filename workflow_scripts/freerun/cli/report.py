"""`freerun report`: the tables, figures and page of whatever has finished."""

from typing import Annotated

import typer

from freerun.cli.study import StudyFile
from freerun.cli.workflow import DEFAULT_STUDY


def report(
    configfile: StudyFile = DEFAULT_STUDY,
    config: Annotated[
        list[str] | None,
        typer.Option(help="The part that a run was narrowed to, such as seeds=1; repeat for more."),
    ] = None,
) -> None:
    """Write the report from what has finished so far, also while a run is going on."""
    from freerun.study.planning import load_plan
    from freerun.study.running.reporting import write_partial_report
    from freerun.study.store import Store

    store = Store()
    plan = load_plan(configfile, store, dict(pair.partition("=")[::2] for pair in config or []))
    page = write_partial_report(plan, store)
    if "main" in dict(plan.jobs[plan.targets["all"][-1]].settings["tables"]):
        typer.echo((page.parent / "tables" / "main.md").read_text(encoding="utf-8"))
    jobs = [store[key] for key in plan.targets["all"] if plan.jobs[key].stage != "report"]
    left = [job for job in jobs if not job.is_finished()]
    if left:
        failed = sum(job.error() is not None for job in left)
        hint = f", of which {failed} failed: `freerun status` says why" if failed else ""
        typer.echo(f"Not finished: {len(left)} of {len(jobs)} jobs{hint}.")
    typer.echo(f"The report is {page}")
