"""A job stores nothing if the user's files have changed since it was planned."""

from pathlib import Path

from freerun.errors import UserError
from freerun.files import sha256
from freerun.study.plan import Job
from freerun.study.sources import source_digest

SOURCE_ROLES = ("method", "reward", "match method", "match reward", "file")
NOT_AS_PLANNED = "has changed since this job was planned. Run the study again."


def sources_of(job: Job) -> dict[str, str]:
    """The methods and Python files that a job runs, by their role in its digests."""
    rival = {f"match {role}": file for role, file in job.context.get("match", {}).items()}
    named = job.context | rival | job.context.get("paths", {})
    return {role: named[role] for role in SOURCE_ROLES if role in job.digests and role in named}


def check_sources(job: Job) -> None:
    for role, source in sources_of(job).items():
        if source_digest(source) != job.digests[role]:
            raise UserError(f"The source of {source} {NOT_AS_PLANNED}")


def check_files(job: Job) -> None:
    """Checking afterwards also catches an edit made while a file was being read."""
    for path, digest in {job.context["files"][r]: d for r, d in job.digests.items()}.items():
        if sha256(Path(path)) != digest:
            raise UserError(f"{path} {NOT_AS_PLANNED}")
