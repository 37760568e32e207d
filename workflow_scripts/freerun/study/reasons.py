"""Why a training run is not finished, for `freerun plan`."""

from collections.abc import Iterator
from typing import Any

from freerun.study.plan import Job, Plan
from freerun.study.store import Store

NEEDS = {"corpus": "data", "origin": "model", "arrays": "subwords", "start": "pretrained model"}


def reasons_to_train(plan: Plan, last: Plan | None, store: Store) -> Iterator[tuple[Job, str]]:
    for job in plan.jobs.values():
        folder = store[job.key]
        if job.stage != "train" or folder.is_finished():
            continue
        if step := folder.status().get("saved_step"):
            yield job, f"resumes at step {step:,}"
        elif last and job.name in last.runs:
            before = last.jobs[last.runs[job.name]]
            yield job, "; ".join(_differences(before, job)) or "not finished"
        else:
            yield job, "new"


def _differences(before: Job, now: Job) -> Iterator[str]:
    old, new = _flat(before.settings), _flat(now.settings)
    for key in sorted(old.keys() | new.keys()):
        if (was := old.get(key, "default")) != (becomes := new.get(key, "default")):
            yield f"{key}: {was} → {becomes}"
    for role in ("method", "reward"):
        if before.digests.get(role) != now.digests.get(role) and old.get(role) == new.get(role):
            yield f"the {role}'s source changed"
    if before.revision != now.revision:
        yield "this version of freerun trains differently"
    for role, what in NEEDS.items():
        if before.needs.get(role) != now.needs.get(role):
            yield f"its {what} changed"
            break


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= value if isinstance(value, dict) else {name: value}
    return flat
