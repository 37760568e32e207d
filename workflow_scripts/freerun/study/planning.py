"""The plan of a study file, made again only when something that it rests on has changed."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.files import sha256
from freerun.study.plan import Job, Plan, fingerprint, read_record, write_record
from freerun.study.store import Store
from freerun.study.view import View

PACKAGE = Path(__file__).parents[1]


def load_plan(study: Path, store: Store, part: Mapping[str, Any] | None = None) -> Plan:
    """`part` is what `--config` narrows the study to."""
    name, part = study_name(study, store), part or {}
    cache = store.results / ".cache" / "plans" / f"{fingerprint([name, part])}.json"
    cached: dict[str, Any] = {"package": None, "stamps": {}, "digests": {}}
    with suppress(UserError, FileNotFoundError):
        cached = read_record(cache)

    package = package_stamp()
    unchanged = {path for path, old in cached["stamps"].items() if stamp(Path(path)) == old}
    if cached["package"] == package and len(unchanged) == len(cached["stamps"]):
        plan = Plan.from_dict(cached["plan"])
    else:
        files = WatchedFiles({p: d for p, d in cached["digests"].items() if p in unchanged})
        plan = _make_plan(study, name, files, store, part)
        stamps = {"package": package, "stamps": files.stamps, "digests": files.digests}
        write_record(cache, {**stamps, "plan": plan.as_dict()})
    View(store, plan.name).check_owner(plan)
    return plan


def study_name(study: Path, store: Store) -> str:
    """Relative, so that a project's folder can be moved or copied."""
    return os.path.relpath(study.resolve(), store.results.parent)


def stamp(path: Path) -> list[int] | None:
    """No program can set ctime back, so a file that is replaced by an older one is noticed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def package_stamp() -> str:
    files = (path for path in PACKAGE.rglob("*.*") if path.parent.name != "__pycache__")
    return fingerprint({str(path): stamp(path) for path in files})


class WatchedFiles:
    """The user's files that a plan rests on. A corpus is hashed again only if its stamp moved."""

    def __init__(self, known_digests: dict[str, str]) -> None:
        self.known = known_digests
        self.stamps: dict[str, list[int] | None] = {}
        self.digests: dict[str, str] = {}

    def watch(self, path: Path) -> None:
        self.stamps.setdefault(str(path), stamp(path))

    def digest(self, path: Path) -> str:
        if not path.is_file():
            raise UserError(f"there is no file {path}. Paths are relative to the study file.")
        self.watch(path)
        if str(path) not in self.digests:
            self.digests[str(path)] = self.known.get(str(path)) or sha256(path)
        return self.digests[str(path)]


def _make_plan(
    study: Path, name: str, files: WatchedFiles, store: Store, part: Mapping[str, Any]
) -> Plan:
    # These imports take seconds, which an unchanged study is spared.
    from freerun.study.document import Document
    from freerun.study.expansion import expand
    from freerun.study.running.inputs import sources_of
    from freerun.study.running.stages import own_splits
    from freerun.study.sources import is_users_file, modules

    files.watch(study.absolute())
    document = Document(study)
    for included in document.included.values():
        files.watch(included.path.absolute())
    plan = expand(document, name, files.digest, part)
    for file in {file for job in plan.jobs.values() for file in sources_of(job).values()}:
        for path in modules(file).values() if is_users_file(file) else ():
            files.watch(path)
    for model in {model for job in plan.jobs.values() for model in _models_of(job)}:
        # A name on the hub becomes a folder when one is put there, and a folder may gain files.
        files.watch((study.parent / Path(model).expanduser()).absolute())
    for job in plan.jobs.values():
        if "splits" in job.context and not store[job.key].is_finished():
            for split in own_splits(job).values():
                split.check()
    return plan


def _models_of(job: Job) -> list[str]:
    if job.stage == "fetch_model":
        return [job.context["pretrained"]]
    if "added" not in job.context:
        return []
    keys = job.settings["metrics"][job.context["added"]] | job.context["paths"]
    return [keys["model"]] if "model" in keys else []
