import hashlib
import io
import os
import subprocess
import sys
from zipfile import ZipFile

import pytest

from corpus.samples import PAGE, TEXT
from freerun.corpus import download
from freerun.corpus.catalogue import Download
from freerun.corpus.download import fetch, fetch_url
from freerun.errors import UserError


def digest(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def item(server):
    return Download(file="train.en", sha256=digest(TEXT), url=f"{server.url}/train.en")


@pytest.fixture
def package_index(server, monkeypatch):
    """Point pip at the test's server alone."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    return server


def test_a_file_is_downloaded_once_with_progress(server, item, cache, capsys):
    path = fetch(item)
    assert path.read_bytes() == TEXT
    assert path.is_relative_to(cache)
    assert fetch(item) == path
    assert server.requests == ["/train.en"]
    assert "100%" in capsys.readouterr().err


def test_files_of_one_name_share_the_cache(server, item):
    server.files["/other"] = b"other"
    other = Download(file=item.file, sha256=digest(b"other"), url=f"{server.url}/other")
    assert [path.read_bytes() for path in [fetch(item), fetch(other)]] == [TEXT, b"other"]


def test_a_damaged_cache_is_repaired(item):
    fetch(item).write_bytes(TEXT[:100])
    assert fetch(item).read_bytes() == TEXT


def test_passing_faults_are_retried(server, item):
    server.faults = ["half", "page"]
    assert fetch(item).read_bytes() == TEXT
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("fault", "reason", "received"),
    [
        ("page", "checksum is wrong", digest(PAGE)),
        ("half", "transfer failed", "[0-9a-f]{64}"),
        ("missing", "404", "no file"),
    ],
)
def test_a_lasting_fault_is_explained_and_not_cached(server, item, cache, fault, reason, received):
    server.faults = [fault] * 3
    with pytest.raises(UserError, match=f"received sha256: {received}") as raised:
        fetch(item)
    assert [path for path in cache.glob("*/*") if path.suffix != ".lock"] == []
    path = fetch(item)
    for part in (item.url, reason, item.sha256, f"save it as {path}", "FREERUN_MIRROR"):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    ("copies", "requests"), [([b"wrong", TEXT, b"wrong"], []), ([b"wrong"], ["/train.en"])]
)
def test_a_mirror_is_searched_by_checksum(server, item, tmp_path, monkeypatch, copies, requests):
    for number, content in enumerate(copies):
        folder = tmp_path / "mirror" / str(number) / "raw"
        folder.mkdir(parents=True)
        (folder / item.file).write_bytes(content)
    monkeypatch.setenv("FREERUN_MIRROR", str(tmp_path / "mirror"))
    assert fetch(item).read_bytes() == TEXT
    assert server.requests == requests


def test_an_unusable_cache_names_its_setting(item, cache):
    cache.write_text("not a folder")
    with pytest.raises(UserError, match="FREERUN_CACHE"):
        fetch(item)


def test_two_processes_share_one_download(server, item):
    server.faults = ["slow"]
    script = (
        "from freerun.corpus.download import Download, fetch;"
        f"print(len(fetch({item!r}).read_bytes()))"
    )
    command = [sys.executable, "-c", script]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [int(process.communicate()[0]) for process in processes] == [len(TEXT)] * 2
    assert server.requests == ["/train.en"]


def test_a_wheel_comes_alone_and_for_another_python(package_index):
    name, content = "texts-1.0-py3-none-any.whl", io.BytesIO()
    with ZipFile(content, "w") as wheel:
        wheel.writestr("texts-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr(
            "texts-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: texts\nVersion: 1.0\n"
            "Requires-Python: >=3.99\nRequires-Dist: absent\n",
        )
    package_index.files[f"/{name}"] = content.getvalue()
    package_index.files["/texts/"] = f'<a href="/{name}">{name}</a>'.encode()
    item = Download(
        file=name,
        sha256=digest(content.getvalue()),
        requirement="texts==1.0",
        python_version="3.99",
    )
    assert fetch(item).read_bytes() == content.getvalue()


def test_a_missing_wheel_names_the_command(package_index, monkeypatch):
    monkeypatch.setattr(download, "RETRY_SECONDS", ())
    item = Download(file="texts.whl", sha256="0" * 64, requirement="texts==1.0")
    with pytest.raises(UserError, match=r"`pip download .* texts==1\.0`.*pip did not deliver"):
        fetch(item)


@pytest.mark.parametrize("pin", ["", f"#sha256={digest(TEXT)}"])
def test_a_users_url_is_retried_cached_and_never_repeated(server, capsys, caplog, pin):
    server.files["/my%20secret/a.tsv?token=secret"] = TEXT
    url = server.url.replace("//", "//me:secret@") + "/my secret/a.tsv?token=secret" + pin
    server.faults = ["half", "page", "missing"]
    with pytest.raises(UserError, match=r"(?s)a\.tsv.*HTTP 404.*save it as") as raised:
        fetch_url(url)
    path = fetch_url(url)
    assert (path.name, path.read_bytes(), fetch_url(url)) == ("a.tsv", TEXT, path)
    assert len(server.requests) == 4
    assert "secret" not in f"{raised.value} {path} {capsys.readouterr()} {caplog.text}"


def test_a_url_is_held_to_its_checksum(server):
    with pytest.raises(UserError, match="checksum is wrong"):
        fetch_url(f"{server.url}/train.en#sha256={'0' * 64}")
