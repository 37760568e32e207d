"""`results/.store/`: a folder for each key, which all studies share."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from freerun.errors import UserError
from freerun.files import atomically, flush_to_disk, read_json
from freerun.study.plan import Job, read_record, write_record

RESULTS = Path("results")
KEPT_WORK = {"status.json", "tensorboard"}


def lock(path: Path, wait: bool) -> IO[str]:
    """Held until the file is closed or its process dies, so nothing ever needs unlocking."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        file.close()
        raise
    return file


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def key(self) -> str:
        return self.path.name

    @property
    def result(self) -> Path:
        """Appears whole, by one rename, and is never written again."""
        return self.path / "result"

    @property
    def work(self) -> Path:
        """Checkpoints and curves, which outlive an attempt."""
        return self.path / "work"

    @property
    def output(self) -> Path:
        """The result while it is being written."""
        return self.path / "output"

    @property
    def error_file(self) -> Path:
        return self.path / "error.txt"

    def sibling(self, key: str) -> "JobFolder":
        return JobFolder(self.path.parent / key)

    def read(self) -> Job:
        return Job(**read_record(self.path / "job.json"))

    def write(self, job: Job) -> None:
        write_record(self.path / "job.json", job.as_dict())

    def title(self) -> str:
        with suppress(UserError, FileNotFoundError):
            return self.read().title
        return "unknown"

    def size(self) -> int:
        return sum(path.lstat().st_size for path in self.path.rglob("*"))

    def is_planned(self) -> bool:
        return (self.path / "job.json").exists()

    def is_finished(self) -> bool:
        # NFS remembers for up to a minute that a name was missing, but a listing is fresh.
        with suppress(FileNotFoundError):
            return self.result in self.path.iterdir()
        return False

    def is_running(self) -> bool:
        try:
            with (self.path / "lock").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def lock(self) -> IO[str]:
        return lock(self.path / "lock", wait=True)

    def status(self) -> dict[str, Any]:
        """A training run's `Status`; empty before it has one."""
        with suppress(OSError, ValueError):
            return read_json(self.work / "status.json")
        return {}

    def error(self) -> str | None:
        """Why the last attempt failed."""
        with suppress(FileNotFoundError):
            return self.error_file.read_text(encoding="utf-8")
        return None

    def fail(self, message: str) -> None:
        """The first fault is kept, since the other ranks' only follow from it."""
        if not self.error():
            with atomically(self.error_file) as partial:
                partial.write_text(message, encoding="utf-8", errors="backslashreplace")

    def commit(self) -> None:
        for file in filter(Path.is_file, self.output.rglob("*")):
            flush_to_disk(file)
        self.output.rename(self.result)

    def drop_checkpoints(self) -> None:
        for path in self.work.glob("*"):
            if path.name not in KEPT_WORK:
                remove(path)

    def delete(self) -> None:
        # Half a deletion must not pass for a result, or for a checkpoint.
        doomed = self.path.with_suffix(".deleted")
        remove(doomed)
        remove(self.path.rename(doomed))


class Store:
    def __init__(self) -> None:
        self.results = RESULTS.absolute()
        self.path = self.results / ".store"

    def __getitem__(self, key: str) -> JobFolder:
        return JobFolder(self.path / key)

    def __iter__(self) -> Iterator[JobFolder]:
        return map(JobFolder, sorted(filter(Path.is_dir, self.path.glob("*"))))

    def reserve(self) -> IO[str]:
        """The right to start or delete jobs here, which one process has at a time."""
        try:
            return lock(self.results / ".locks" / "run", wait=False)
        except BlockingIOError:
            raise UserError(
                f"Another run is already using {self.results}. Wait for it, stop it, or work in "
                "another folder. `freerun status` shows how far it is."
            ) from None
