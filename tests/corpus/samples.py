"""Files for the readers' tests."""

import io
import tarfile
from pathlib import Path
from zipfile import ZipFile

from pydantic import TypeAdapter

from freerun.corpus.pairs import tidy
from freerun.corpus.parts import Parts, as_parts
from freerun.corpus.preparing import Prepared
from freerun.corpus.readers import Files

REAL_DATA = Path(__file__).parents[3] / "shared" / "data"
TEXT = b"a line of the corpus\n" * 10_000
PAGE = b"<html>Quota exceeded</html>"


def read(folder, given, languages=("en", "de"), task="translation", **reading):
    """The tidied pairs of a split that is written as in a study."""
    parts = TypeAdapter(Parts).validate_python([part | reading for part in as_parts(given)])
    split = Prepared(Files(parts, languages, folder, task), task, lowercase=False)
    return [tuple(map(tidy, pair)) for pair in split]


def packed(name, members):
    stream = io.BytesIO()
    if name.endswith(".zip"):
        with ZipFile(stream, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
    else:
        with tarfile.open(fileobj=stream, mode="w" if name.endswith(".tar") else "w:gz") as archive:
            for member, content in members.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()
