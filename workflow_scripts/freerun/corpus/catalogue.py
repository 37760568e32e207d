"""The corpora that a study can name. The entries are in `catalogue.yaml`."""

from functools import cache
from importlib import resources
from typing import Literal, Self

import yaml
from pydantic import Field, model_validator

from freerun.corpus.parts import Parts
from freerun.options import Options, Task


class Download(Options):
    """A file that is known by its checksum, and comes from a URL or a package index."""

    file: str = Field(pattern=r"^\w[\w.+-]*$")
    """Its name in the cache and in a mirror."""
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")
    sha1: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    """For a file whose SHA-256 nobody has published."""
    url: str | None = None
    requirement: str | None = None
    """A wheel for `pip download`. It is read as data and never installed."""
    python_version: str | None = None
    """A Python that the wheel accepts, when the running one may not do."""
    advice: str | None = None
    """What to add to the message when the download fails."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.url is None) == (self.requirement is None):
            raise ValueError("give either url or requirement")
        if (self.sha256 is None) == (self.sha1 is None):
            raise ValueError("give either sha256 or sha1")
        return self

    @property
    def algorithm(self) -> str:
        return "sha256" if self.sha256 else "sha1"

    @property
    def checksum(self) -> str:
        return str(self.sha256 or self.sha1)


class FilesLayout(Options):
    """Each split's parts, written as in a study."""

    format: Literal["files"]
    splits: dict[str, Parts]


class HomeAssistantLayout(Options):
    """The interface texts in Home Assistant's wheel, which come without splits."""

    format: Literal["homeassistant"]
    wheel: str
    locales: tuple[str, str]
    """Home Assistant's names for the source and target language. One of them is `en`."""
    held_out: dict[str, int] = Field(default={"test": 1000, "valid": 500})
    """The number of segments to draw for each split but `train`."""
    held_out_words: tuple[int, int] = (8, 60)
    """The fewest and the most English words in a segment that is drawn."""


class StoriesLayout(Options):
    """CNN/DailyMail's stories, each in a file that is named by the SHA-1 of its URL."""

    format: Literal["stories"]
    archives: tuple[str, ...]
    urls: dict[str, str]
    """The file that lists each split's URLs."""


class Corpus(Options):
    """A language pair, the files that hold it, and how to read them."""

    task: Task = "translation"
    source: str
    target: str
    vocabulary: Literal["joint", "separate"] = "joint"
    downloads: tuple[Download, ...]
    layout: FilesLayout | HomeAssistantLayout | StoriesLayout = Field(discriminator="format")


@cache
def catalogue() -> dict[str, Corpus]:
    entries = yaml.safe_load(resources.files(__package__).joinpath("catalogue.yaml").read_bytes())
    return {name: Corpus.model_validate(entry) for name, entry in entries["corpora"].items()}
