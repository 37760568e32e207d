"""CNN/DailyMail: archives with one file a story, and lists of URLs that assign them to splits."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from freerun.corpus.catalogue import StoriesLayout
from freerun.corpus.opening import File, tar_members
from freerun.corpus.pairs import Pair, Split
from freerun.errors import UserError

HIGHLIGHT = "@highlight"
ENDINGS = tuple(".!?'`\"\u2019\u201d)")


def read_stories(layout: StoriesLayout, folder: Path) -> dict[str, Split]:
    archives = [folder / name for name in layout.archives]
    return {
        name: Stories(archives, folder / urls, in_order=name != "train")
        for name, urls in layout.urls.items()
    }


@dataclass(frozen=True)
class Stories:
    archives: list[Path]
    urls: Path
    in_order: bool
    """That of the list, which published outputs follow. It takes the whole split into memory."""

    def __iter__(self) -> Iterator[Pair]:
        found = sorted(self._found()) if self.in_order else self._found()
        return (pair for _, pair in found)

    def _found(self) -> Iterator[tuple[int, Pair]]:
        """In the archives' order, each with its line in the list."""
        lines = {
            f"{hashlib.sha1(url.encode()).hexdigest()}.story": line
            for line, url in enumerate(map(str.strip, File(self.urls).lines()), start=1)
            if url
        }
        for archive in self.archives:
            for name, content in tar_members(archive):
                if line := lines.pop(PurePosixPath(name).name, None):
                    yield line, _pair(content.read().decode())
        if lines:
            raise UserError(
                f"{self.urls}, line {min(lines.values())}: no archive holds this story. "
                f"{len(lines):,} are missing in all."
            )


def _pair(story: str) -> Pair:
    """A story without an article has an empty source, which cleaning counts."""
    article, _, highlights = story.partition(HIGHLIGHT)
    return _sentences(article), _sentences(highlights.replace(HIGHLIGHT, ""))


def _sentences(text: str) -> str:
    """Captions and highlights lack a full stop, and would run into the next line."""
    lines = filter(None, map(str.strip, text.split("\n")))
    return "\n".join(line if line.endswith(ENDINGS) else f"{line}." for line in lines)
