"""The corpora that a study can name. The entries are in `catalogue.yaml`."""

from importlib import resources
from typing import Literal, Self

import yaml
from pydantic import Field, model_validator

from freerun.options import Options


class Download(Options):
    """A file that is known by its checksum, and comes from a URL or a package index."""

    file: str = Field(pattern=r"^\w[\w.+-]*$")
    """Its name in the cache and in a mirror."""
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    url: str | None = None
    requirement: str | None = None
    """A wheel for `pip download`. It is read as data and never installed."""
    python_version: str | None = None
    """A Python that the wheel accepts, when the running one may not do."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.url is None) == (self.requirement is None):
            raise ValueError("give either url or requirement")
        return self


class AlignedLayout(Options):
    """Two text files a split, with one segment a line."""

    format: Literal["aligned"]
    splits: dict[str, tuple[str, str]]
    """For each split, the names of its source file and its target file."""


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


class Corpus(Options):
    """A language pair, the files that hold it, and how to read them."""

    source: str
    target: str
    downloads: tuple[Download, ...]
    layout: AlignedLayout | HomeAssistantLayout = Field(discriminator="format")


def catalogue() -> dict[str, Corpus]:
    entries = yaml.safe_load(resources.files(__package__).joinpath("catalogue.yaml").read_bytes())
    return {name: Corpus.model_validate(entry) for name, entry in entries["corpora"].items()}
