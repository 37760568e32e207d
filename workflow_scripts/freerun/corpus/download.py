"""Verified downloads, in a cache that all studies share."""

import logging
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
from filelock import FileLock

from freerun.corpus.catalogue import Download
from freerun.errors import UserError
from freerun.files import atomically, sha256

RETRY_SECONDS = (1.0, 4.0)

log = logging.getLogger(__name__)


def fetch(download: Download) -> Path:
    """The file in the cache, copied there from the mirror or downloaded if need be."""
    cache = Path(os.environ.get("FREERUN_CACHE") or pooch.os_cache("freerun")).expanduser()
    # Corpora reuse names such as train.en.gz, so each checksum has its own folder.
    path = cache.absolute() / download.sha256[:16] / download.file
    try:
        # Checking before locking lets a full cache be read-only.
        if not _matches(path, download):
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not _matches(path, download):
                    _fill(path, download)
    except OSError as error:
        raise UserError(
            f"Cannot put {download.file} in the download cache: {error}\n"
            "FREERUN_CACHE moves the cache."
        ) from None
    return path


def _matches(path: Path, download: Download) -> bool:
    return path.is_file() and sha256(path) == download.sha256


def _fill(path: Path, download: Download) -> None:
    with atomically(path) as partial:
        if copy := _in_mirror(download):
            shutil.copyfile(copy, partial)
            return
        fault = _attempt(download, partial)
        for seconds in RETRY_SECONDS:
            if fault:
                log.warning(f"Trying {download.file} again, because {fault}")
                time.sleep(seconds)
                fault = _attempt(download, partial)
        if fault:
            raise UserError(
                f"Cannot fetch {_origin(download)}, because {fault}\n"
                f"  expected sha256: {download.sha256}\n"
                f"  received sha256: {sha256(partial) if partial.exists() else 'no file'}\n"
                f"Get {download.file} some other way, and save it as {path} "
                "or anywhere under the folder that FREERUN_MIRROR names."
            )


def _in_mirror(download: Download) -> Path | None:
    if not (mirror := os.environ.get("FREERUN_MIRROR")):
        return None
    for copy in Path(mirror).expanduser().rglob(download.file):
        if _matches(copy, download):
            return copy
    log.warning(f"FREERUN_MIRROR ({mirror}) has no {download.file} with the right checksum.")
    return None


def _attempt(download: Download, destination: Path) -> str | None:
    """Download once, and say what went wrong if anything did."""
    destination.unlink(missing_ok=True)
    print(f"Downloading {_origin(download)}", file=sys.stderr)
    if download.url:
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)
            downloader(download.url, destination, pooch=None)
        except OSError as error:  # which the errors of requests are
            if destination.exists() and not destination.stat().st_size:
                destination.unlink()
            return f"the transfer failed: {error}"
    else:
        with TemporaryDirectory(dir=destination.parent) as folder:
            command = [sys.executable, "-m", *_pip_download(download), "--dest", folder]
            subprocess.run(command, stdout=sys.stderr, check=False)
            wheel = Path(folder, download.file)
            if not wheel.exists():
                return "pip did not deliver the file (see its messages above)."
            wheel.replace(destination)
    return None if _matches(destination, download) else "its checksum is wrong."


def _pip_download(download: Download) -> list[str]:
    # Given a source distribution, pip would run its build code.
    command = ["pip", "download", "--no-deps", "--only-binary=:all:"]
    if download.python_version:
        command.append(f"--python-version={download.python_version}")
    return [*command, str(download.requirement)]


def _origin(download: Download) -> str:
    return download.url or f"{download.file} with `{shlex.join(_pip_download(download))}`"
