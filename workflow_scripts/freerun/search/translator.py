"""A model folder, opened for translating from Python."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch

from freerun.models.folder import open_folder
from freerun.models.storage import load_settings
from freerun.search.options import DecodeOptions, with_defaults
from freerun.search.translate import NBest, translate, translate_blocks


class Translator:
    """Translates or summarises with the model in a folder.

    `options` are the keys of a study's `decode`, and win over the folder's own.
    """

    def __init__(
        self, folder: str | Path, device: str | torch.device = "cpu", **options: Any
    ) -> None:
        given = DecodeOptions.model_validate(options)
        self.model, self.subwords = open_folder(Path(folder), torch.device(device))
        settings = load_settings(Path(folder))
        self.task, self.options = settings.task, with_defaults(given, settings.decoding)

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One output for each line, in order. A blank line gives an empty one."""
        return translate(self.model, self.subwords, listed(lines), self.options, self.task)

    def n_best(self, lines: Iterable[str]) -> list[NBest]:
        """Up to `beam` candidates for each line, best first."""
        return next(self.stream([lines]))

    def stream(self, blocks: Iterable[Iterable[str]]) -> Iterator[list[NBest]]:
        """The `n_best` of each block of lines, with one block in memory at a time."""
        return translate_blocks(
            self.model, self.subwords, map(listed, blocks), self.options, self.task
        )


def listed(lines: Iterable[str]) -> list[str]:
    if isinstance(lines, str):  # each of its characters would be translated
        raise TypeError("Expected a list of lines, not one string. Put it in a list.")
    return list(lines)
