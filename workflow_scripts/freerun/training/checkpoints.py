"""A run's whole state on disk. A checkpoint is either complete or absent."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import torch

from freerun.errors import UserError
from freerun.files import atomically, flush_to_disk

FORMAT = 1
KEPT = 2  # the older one stands in if the disk damages the newer


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, saved: dict[str, Any], /) -> Any: ...


class Checkpoints:
    def __init__(self, folder: Path, parts: Mapping[str, Stateful]) -> None:
        self.folder, self.parts = folder, parts

    def save(self, done: int) -> None:
        state = {name: part.state_dict() for name, part in self.parts.items()}
        path = self.folder / f"{done:09}.pt"
        for leftover in self.folder.glob(".*.partial"):  # of a process that was killed saving
            leftover.unlink()
        try:
            with atomically(path) as partial:
                with partial.open("wb") as file:
                    torch.save({"format": FORMAT, "done": done, "state": state}, file)
                flush_to_disk(partial)
        except (OSError, RuntimeError) as error:  # torch reports a failed write as the latter
            raise UserError(
                f"Could not write {path}: {first_cause(error)}. Earlier checkpoints are "
                "whole. If the disk or your quota is full, make room and run again."
            ) from None
        for old in [each for each in self._newest_first() if each <= path][KEPT:]:
            old.unlink()

    def resume(self, announce: bool) -> int:
        """Load the newest sound checkpoint, and return the steps that it had done, or 0."""
        paths = self._newest_first()
        for path in paths:
            saved = read_if_sound(path)
            if saved is None:
                if announce:
                    print(f"{path} is damaged.", flush=True)
                continue
            if saved["format"] > FORMAT:
                raise UserError(f"{path} is from a later freerun. Upgrade to resume it.")
            for name, part in self.parts.items():
                part.load_state_dict(saved["state"][name])
            if announce:
                print(f"Resuming after {saved['done']} steps, from {path}.", flush=True)
            return saved["done"]
        if paths:
            raise UserError(
                f"{paths[0]} is damaged, and no earlier checkpoint is sound. Restore one from a "
                f"backup, or delete {self.folder} to train this run from its start."
            )
        return 0

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.pt"), reverse=True)


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.__context__) if error.__context__ else error


def read_if_sound(path: Path) -> dict[str, Any] | None:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch writes checksums, but does not check them
                return None
        return torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, ValueError):
        return None
