"""`freerun clean`: the only code that deletes a result."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from freerun.errors import UserError
from freerun.study.document import unknown
from freerun.study.plan import Job, Plan
from freerun.study.planning import load_plan
from freerun.study.store import JobFolder, Store, remove
from freerun.study.view import View, last_plans


def superseded(store: Store) -> list[JobFolder]:
    """The folders that no study here uses, as it last ran or as its file stands now."""
    used: set[str] = set()
    for last in last_plans(store):
        used.update(last.jobs)
        with suppress(UserError):  # its file may be gone, or half edited
            used.update(load_plan(Path(last.study), store).jobs)
    for folder in filter(JobFolder.is_running, store):
        used.update([folder.key, *folder.read().needs.values()])
    return [folder for folder in store if folder.key not in used]


def trained_for(rows: list[str], plan: Plan, store: Store) -> list[JobFolder]:
    """Some rows' training runs and all that was made from them, the dependants first."""
    runs = [(name.split("/")[2], key) for name, key in plan.runs.items()]
    for row in rows:
        if row not in (known := dict(runs)):
            raise UserError(f"--row {row}: {unknown('row', row, known)}")

    jobs: dict[str, Job] = {folder.key: folder.read() for folder in store if folder.is_planned()}
    doomed: list[str] = []
    named = [plan.jobs[key] for row, key in runs if row in rows]
    points = (key for job in named for role, key in job.needs.items() if role.startswith("run "))
    reached = jobs.keys() & {*(job.key for job in named), *points}  # a sweep's points too
    while reached:
        doomed = [*reached, *(key for key in doomed if key not in reached)]
        reached = {key for key, job in jobs.items() if reached.intersection(job.needs.values())}

    for other in last_plans(store):
        if other.name != plan.name and (shared := other.jobs.keys() & doomed):
            raise UserError(
                f"The study {other.name} also uses {jobs[min(shared)].title}. "
                f"Delete {store.results / other.name} first if it may lose that."
            )
    if running := [key for key in doomed if store[key].is_running()]:
        raise UserError(f"{jobs[running[0]].title} is still running. Stop it first.")
    return [store[key] for key in doomed]


def delete(folders: Iterable[JobFolder], store: Store) -> None:
    for folder in folders:
        folder.delete()
    for folder in filter(JobFolder.is_finished, store):
        folder.drop_checkpoints()
    for plan in last_plans(store):
        if (view := View(store, plan.name)).plan_file.exists():  # unless it was renamed
            view.update(plan)
    if not any(map(JobFolder.is_running, store)):
        remove(store.results / ".cache" / "code")
