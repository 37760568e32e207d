"""The digest of a strategy's code, which comments, layout and Python's version do not change."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.study.plan import fingerprint

PACKAGE = "freerun.strategies"
BUILT_IN = Path(__file__).parents[1] / "strategies"
# The training stage's revision stands for these.
SHARED = {PACKAGE, f"{PACKAGE}.strategy", f"{PACKAGE}.registry"}


def is_users_file(method: str) -> bool:
    return method.endswith(".py")


def source_digest(method: str) -> str:
    return fingerprint({name: _essence(_parse(path)) for name, path in modules(method).items()})


def modules(method: str) -> dict[str, Path]:
    """A method's file, and what it imports from `strategies/` or from beside a user's file."""
    folder = Path(method).parent if is_users_file(method) else None
    found = {"": Path(method)} if folder else {f"{PACKAGE}.{method}": BUILT_IN / f"{method}.py"}
    unread = list(found)
    while unread:
        importer = unread.pop()
        is_package = found[importer].name == "__init__.py"
        package = importer if is_package else importer.rpartition(".")[0]
        for name in _imports(_parse(found[importer]), package):
            if name not in found and name not in SHARED and (path := _locate(name, folder)):
                found[name] = path
                unread.append(name)
    return found


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """Every name that may be an imported module, the packages on the way included."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start: list[str] = []
            if isinstance(node, ast.ImportFrom):
                outer = package.split(".") if package and node.level else []
                start = outer[: len(outer) + 1 - node.level]
                start += node.module.split(".") if node.module else []
            for alias in node.names:
                parts = start + alias.name.split(".")
                yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _locate(name: str, users_folder: Path | None) -> Path | None:
    parts = name.split(".")
    if name.startswith(f"{PACKAGE}."):
        stem = BUILT_IN.joinpath(*parts[2:])
    elif users_folder and parts[0] != "freerun":
        stem = users_folder.joinpath(*parts)
    else:
        return None
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)


def _essence(node: Any) -> Any:
    """Unlike `ast.dump`, this leaves out the empty fields that each Python adds to the last."""
    match node:
        case ast.Expr(value=ast.Constant(value=str())) | ast.Pass():
            return None
        case ast.Constant():
            return ascii(node.value)
        case ast.JoinedStr():  # Python 3.12 pads some with empty strings
            return ["f", *(part for part in _essence(node.values) if part != "''")]
        case ast.AST():
            fields = ((name, _essence(value)) for name, value in ast.iter_fields(node))
            return [type(node).__name__, {name: value for name, value in fields if value}]
        case list():
            # None is a real entry in a list of defaults or of a dict's keys.
            return [essence for item in node if (essence := _essence(item)) or item is None]
    return node
