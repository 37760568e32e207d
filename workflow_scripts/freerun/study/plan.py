"""A study as plain data. Reading one needs only the standard library."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from freerun.errors import UserError
from freerun.files import read_json, write_json
from freerun.study.revisions import REVISIONS

FORMAT = 1


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Job:
    """One step. Jobs with the same key give the same result, whichever study asks for them."""

    stage: str
    name: str
    """For people, such as `news/small/ss_decoding/seed1`."""
    revision: int
    settings: dict[str, Any]
    needs: dict[str, str] = field(default_factory=dict)
    """The keys of the jobs before it, by role."""
    digests: dict[str, str] = field(default_factory=dict)
    """The contents of the user's files and of a strategy's source, by role."""
    context: dict[str, Any] = field(default_factory=dict)
    """What the job is told but its result does not depend on, such as where those files are."""

    @cached_property
    def key(self) -> str:
        return fingerprint([self.stage, self.revision, self.settings, self.needs, self.digests])

    def as_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def title(self) -> str:
        return f"{self.stage} {self.name}"


@dataclass(frozen=True)
class Plan:
    name: str
    study: str
    """The study file, relative to the folder that holds `results/`."""
    cluster: dict[str, Any]
    jobs: dict[str, Job] = field(default_factory=dict)
    """By key. Each comes after those that it needs."""
    targets: dict[str, list[str]] = field(default_factory=dict)
    """The keys that `all` and each row's name stand for."""
    runs: dict[str, str] = field(default_factory=dict)
    """The key of each training run. Runs with equal settings share one."""
    view: dict[str, str] = field(default_factory=dict)
    """For each path in `results/<name>/`, its origin in the store, which may be a pattern."""

    @property
    def whole_run(self) -> dict[str, Job]:
        """Without the jobs of single tables and figures, whose work the report does too."""
        return {key: self.jobs[key] for key in self.targets["all"]}

    def add(self, stage: str, name: str, settings: dict[str, Any], **rest: dict[str, Any]) -> str:
        job = Job(stage, name, REVISIONS[stage], settings, **rest)
        return self.jobs.setdefault(job.key, job).key

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "jobs": [job.as_dict() for job in self.jobs.values()]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        jobs = [Job(**job) for job in stored["jobs"]]
        return cls(**{**stored, "jobs": {job.key: job for job in jobs}})

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.from_dict(read_record(path))


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_json(path, {"format": FORMAT, **record})


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = read_json(path)
    except ValueError:
        raise UserError(f"{path} is damaged. Delete it and run again.") from None
    if (found := record.pop("format", None)) != FORMAT:
        raise UserError(
            f"{path} has format {found}, and this version of freerun reads format {FORMAT}. "
            "Delete it and run again."
        )
    return record
