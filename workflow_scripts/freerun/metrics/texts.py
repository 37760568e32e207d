"""What a metric scores: some systems' outputs for the same segments."""

from collections.abc import Callable
from dataclasses import dataclass, replace

ENGLISH = ("en", "eng")


@dataclass(frozen=True)
class Texts:
    outputs: list[list[str]]  # the lines of each system
    references: list[list[str]]  # the lines of each file; after the first, an empty one is absent
    language: str  # without script or region
    sources: list[str] | None = None

    def by_segment(self) -> list[list[str]]:
        """The references that each segment has."""
        rows = zip(*self.references, strict=True)
        return [[first, *filter(str.strip, others)] for first, *others in rows]

    def filled_references(self) -> list[list[str]]:
        """The files with the first's line for an absent one; a repeat changes no score."""
        first = self.references[0]
        return [
            [line if line.strip() else instead for line, instead in zip(lines, first, strict=True)]
            for lines in self.references
        ]

    @property
    def reference_count(self) -> str:
        """For signatures, in sacreBLEU's words."""
        counts = set(map(len, self.by_segment()))
        return str(*counts) if len(counts) == 1 else "var"

    def map(self, change: Callable[[str], str]) -> "Texts":
        return replace(
            self,
            outputs=[[*map(change, lines)] for lines in self.outputs],
            references=[[*map(change, lines)] for lines in self.references],
            sources=self.sources and [*map(change, self.sources)],
        )
