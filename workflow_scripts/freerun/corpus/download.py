"""Verified downloads, in a cache that all studies share."""

import hashlib
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
from filelock import FileLock

from freerun.corpus.catalogue import Download
from freerun.corpus.parts import Part, file_name, is_url, join_member, split_member, without_secrets
from freerun.errors import UserError
from freerun.files import atomically

RETRY_SECONDS = (1.0, 4.0)
WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)

log = logging.getLogger(__name__)


def fetch(download: Download, origin: str | None = None) -> Path:
    """The file in the cache, copied there from the mirror or downloaded if need be."""
    origin = origin or _origin(download)

    def fill(partial: Path) -> None:
        if copy := _in_mirror(download):
            shutil.copyfile(copy, partial)
        elif fault := _with_retries(origin, lambda: _attempt(download, partial)):
            received = _checksum(partial, download) if partial.exists() else "no file"
            raise UserError(
                f"Cannot fetch {origin}, because {fault}\n"
                f"  expected {download.algorithm}: {download.checksum}\n"
                f"  received {download.algorithm}: {received}\n"
                f"Get {download.file} some other way, and save it as {path} "
                "or anywhere under the folder that FREERUN_MIRROR names."
                + (f"\n{download.advice}" if download.advice else "")
            )

    # Corpora reuse names such as train.en.gz, so each checksum has its own folder.
    path = _cache() / download.checksum[:16] / download.file
    return _cached(path, lambda: _matches(path, download), fill)


def fetch_url(address: str) -> Path:
    """A user's file, which `#sha256=...` may pin. Messages give only its name."""
    origin = without_secrets(address)
    if not re.match("https?://[^[/]", address, re.IGNORECASE):
        raise UserError(f"cannot fetch {origin}. Give an http or https address, or a path.")
    url, _, fragment = address.partition("#")
    name = re.sub(r"^\W|[^\w.+-]", "_", file_name(url)) or "download"
    if fragment:
        if not (pin := re.fullmatch("sha256=([0-9a-f]{64})", fragment.lower())):
            raise UserError(f"after the # of {origin}, write sha256= and 64 hex digits.")
        return fetch(Download(file=name, sha256=pin[1], url=url), origin)

    def fill(partial: Path) -> None:
        if fault := _with_retries(origin, lambda: _transfer(url, partial) or _web_page(partial)):
            raise UserError(
                f"Cannot fetch {origin}, because {fault}\n"
                f"Get the file some other way, and give its path or save it as {path}"
            )

    without_login = re.sub("//[^/]*@", "//", url, count=1)
    path = _cache() / hashlib.sha256(without_login.encode()).hexdigest()[:16] / name
    return _cached(path, path.is_file, fill)


def on_disk(part: Part, folder: Path) -> Part:
    """The same part with absolute paths: in the cache for a URL, and otherwise from `folder`."""
    files = []
    for place, member in map(split_member, part.files):
        path = fetch_url(place) if is_url(place) else folder / Path(place).expanduser()
        files.append(join_member(path.absolute(), member))
    return part.model_copy(update={"files": tuple(files)})


def _cache() -> Path:
    folder = os.environ.get("FREERUN_CACHE") or pooch.os_cache("freerun")
    return Path(folder).expanduser().absolute()


def _cached(path: Path, is_sound: Callable[[], bool], fill: Callable[[Path], None]) -> Path:
    try:
        # Checking before locking lets a full cache be read-only.
        if not is_sound():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not is_sound():
                    with atomically(path) as partial:
                        fill(partial)
    except OSError as error:
        raise UserError(
            f"Cannot put {path.name} in the download cache: {error}\nFREERUN_CACHE moves the cache."
        ) from None
    return path


def _checksum(path: Path, download: Download) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, download.algorithm).hexdigest()


def _matches(path: Path, download: Download) -> bool:
    return path.is_file() and _checksum(path, download) == download.checksum


def _with_retries(origin: str, attempt: Callable[[], str | None]) -> str | None:
    """What went wrong in the last attempt, if all of them failed."""
    print(f"Downloading {origin}", file=sys.stderr)
    fault = attempt()
    for seconds in RETRY_SECONDS:
        if fault:
            log.warning(f"Trying {origin} again, because {fault}")
            time.sleep(seconds)
            fault = attempt()
    return fault


def _transfer(url: str, destination: Path) -> str | None:
    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)(url, destination, pooch=None)
    except (OSError, ValueError) as error:  # which the errors of requests are
        if destination.exists() and not destination.stat().st_size:
            destination.unlink()
        # Their own messages quote the URL, with any token in it.
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        return f"the transfer failed ({cause})."
    return None


def _web_page(path: Path) -> str | None:
    with path.open("rb") as file:
        return "the server sent a web page." if WEB_PAGE.match(file.read(1024)) else None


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
    if download.url:
        if fault := _transfer(download.url, destination):
            return fault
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
