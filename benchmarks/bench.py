"""What all parts of the benchmark share: its arguments, its corpora and its tables."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from benchmarks import data

PEERS = "torch", "transformers", "pymarian", "ctranslate2", "sacrebleu", "rouge_score"
USUAL_MODELS = {"cpu": ["tiny", "small", "base"], "cuda": ["base", "big"]}
LIST_PACKAGES = (
    "import importlib.metadata as m, json;"
    "print(json.dumps({d.name.lower().replace('-', '_'): d.version for d in m.distributions()}))"
)


@dataclass(frozen=True)
class Bench:
    given: Namespace
    device: torch.device
    folder: Path

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    @property
    def sizes(self) -> list[str]:
        return self.given.models or USUAL_MODELS[self.device.type]

    @cached_property
    def peer_versions(self) -> dict[str, str]:
        """A peer that is not installed is left out of the tables."""
        found = json.loads(subprocess.check_output([self.given.peers, "-c", LIST_PACKAGES]))
        return {name: found[name] for name in PEERS if name in found}

    def corpus(self, name: str) -> Path:
        return data.prepared(self.folder, name, self.given.files, self.given.vocab_size)

    def corpora(self) -> Iterator[tuple[str, Path]]:
        names = ["own"] if self.given.files else self.given.corpora or ["multi30k", "europarl"]
        return ((name, self.corpus(name)) for name in names)

    @property
    def first_corpus(self) -> Path:
        return next(self.corpora())[1]


def table(title: str, *columns: str) -> None:
    """Markdown, a row at a time, since a row can take minutes."""
    print(f"\n{title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
