"""Runs a user's Python file as a module, which may import the files beside it."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType

from freerun.errors import UserError

lent_folders: list[str] = []  # what this module has added to `sys.path`


def run_file(path: Path) -> ModuleType:
    """The file and those that it imports from its folder are read anew each time."""
    module = ModuleType(f"users_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # pydantic and dataclasses look a class's module up
    with importing_from(path.parent):
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise UserError(described(error, path)) from None
    return module


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """The folder comes last, so that a `random.py` in it cannot break torch.

    It stays until another takes its place, for imports inside functions. Its modules do not, as
    another user's folder may have a file of the same name.
    """
    sys.path[:] = [entry for entry in sys.path if entry not in lent_folders]
    lent_folders[:] = {str(folder)} - set(sys.path)
    sys.path += lent_folders
    invalidate_caches()
    before, setting = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # bytecode would hide an edit made within the same second
    try:
        yield
    finally:
        sys.dont_write_bytecode = setting
        imported = set(sys.modules) - before
        beside = {name for name in imported if lies_in(folder, sys.modules[name])}
        for name in imported:
            if name.partition(".")[0] in beside:
                del sys.modules[name]


def lies_in(folder: Path, module: ModuleType) -> bool:
    spec = getattr(module, "__spec__", None)
    places = spec and (spec.submodule_search_locations or [spec.origin])
    return any(place and Path(place).parent == folder for place in places or ())


def described(error: BaseException, path: Path) -> str:
    """The error, at the last line of the user's own code that it passed through."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}."
    place = str(path)
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = Path(frame.f_code.co_filename)
        beside = path.parent / frame.f_globals.get("__name__", "").partition(".")[0]
        if file == path or file.with_suffix("").is_relative_to(beside):
            place = f"{file}, line {line}"
    return f"{place}: {type(error).__name__}: {error}"
