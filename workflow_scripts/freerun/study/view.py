"""`results/<study>/`: the finished part of a plan, under readable names."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from freerun.errors import UserError
from freerun.files import atomically, link_or_copy
from freerun.study.plan import Job, Plan, read_record, write_record
from freerun.study.store import Store, lock, remove

PLAN_FILE = ".plan.json"
PARTIAL = "partial"  # the origin of a file that was made from unfinished results


class View:
    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.path = store.results / name
        self.plan_file = self.path / PLAN_FILE
        self._manifest = self.path / ".files.json"

    def plan(self) -> Plan | None:
        """What the last run set out to do."""
        return Plan.read(self.plan_file) if self.plan_file.exists() else None

    def log(self, job: Job) -> Path:
        return self.path / "logs" / job.stage / f"{job.name}.log"

    def check_owner(self, plan: Plan) -> None:
        if last := self.plan():
            # A study file that was renamed or deleted leaves its folder to the next.
            if last.study != plan.study and (self.store.results.parent / last.study).exists():
                raise UserError(
                    f"{plan.study}: name: {self.path} belongs to the study file {last.study}. "
                    "Choose another name; studies share their finished jobs all the same."
                )
        elif not self._manifest.exists() and any(self.path.glob("[!.]*")):
            raise UserError(
                f"{plan.study}: name: {self.path} holds files that freerun did not write. "
                "Choose another name, or move that folder."
            )

    def claim(self, plan: Plan) -> None:
        """Begin a run. An earlier partial report would pass for that run's, so it goes."""
        self.check_owner(plan)
        write_record(self.plan_file, plan.as_dict())
        with self._lock():
            shown = self._shown()
            self._list(shown, {name: origin for name, origin in shown.items() if origin != PARTIAL})

    def update(self, plan: Plan) -> None:
        """Drop what is superseded, and add what is finished or was deleted. Leave other files."""
        with self._lock():
            shown, available = self._shown(), dict(self._available(plan))
            partial = {name: origin for name, origin in shown.items() if origin == PARTIAL}
            is_reported = "." in plan.view and (self.store.path / plan.view["."]).exists()
            self._list(shown, available if is_reported else partial | available)
            for name, origin in available.items():
                if not (self.path / name).exists():
                    _show(self.store.path / origin, self.path / name)

    def show_partial(self, plan: Plan, folder: Path) -> None:
        """Show a folder's files in place of the last partial report, until the real one is done."""
        files = [str(file.relative_to(folder)) for file in filter(Path.is_file, folder.rglob("*"))]
        with self._lock():
            shown, available = self._shown(), dict(self._available(plan))
            kept = {name: origin for name, origin in shown.items() if origin != PARTIAL}
            self._list(shown, kept | {name: available.get(name, PARTIAL) for name in files})
            for name in files:
                origin = self.store.path / available[name] if name in available else folder / name
                _show(origin, self.path / name)

    def _lock(self) -> IO[str]:
        """`freerun report` may come while a run updates the view."""
        return lock(self.store.results / ".locks" / "view", wait=True)

    def _shown(self) -> dict[str, str]:
        return read_record(self._manifest)["files"] if self._manifest.exists() else {}

    def _list(self, shown: dict[str, str], wanted: dict[str, str]) -> None:
        if shown != wanted:
            for name, _ in shown.items() ^ wanted.items():
                self._remove(self.path / name)
            # From here on a listed file is either right or missing, wherever a kill may fall.
            write_record(self._manifest, {"files": wanted})

    def _available(self, plan: Plan) -> Iterator[tuple[str, str]]:
        for name, origin in plan.view.items():
            source = self.store.path / origin
            if source.name == "result":
                for file in filter(Path.is_file, source.rglob("*")):
                    inner = file.relative_to(source)
                    yield str(name / inner), str(origin / inner)
            elif "*" in source.name:
                for file in source.parent.glob(source.name):
                    yield (
                        str(Path(name).with_name(file.name)),
                        str(Path(origin).with_name(file.name)),
                    )
            elif source.exists():
                yield name, origin

    def _remove(self, path: Path) -> None:
        remove(path)
        with suppress(OSError):  # up to the first folder that is not empty
            os.removedirs(path.parent)


def last_plans(store: Store) -> list[Plan]:
    """Of every study that has a view."""
    return [Plan.read(file) for file in sorted(store.results.glob(f"*/{PLAN_FILE}"))]


def _show(source: Path, destination: Path) -> None:
    if source.suffix == ".safetensors":
        link_or_copy(source, destination)
        return
    with atomically(destination) as partial:
        if source.is_dir():  # curves, which grow while the run lasts
            partial.symlink_to(os.path.relpath(source, destination.parent))
        else:  # with a link, editing a table would edit the store
            shutil.copyfile(source, partial)
