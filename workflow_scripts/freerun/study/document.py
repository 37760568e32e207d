"""A study file's YAML, with errors that name the line and the key."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from freerun.corpus.parts import without_secrets
from freerun.errors import UserError

Location = tuple[str | int, ...]

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # after aliases are expanded
MAX_DEPTH = 20

INCLUDE = "include"
INCLUDABLE = ("comparisons", "figures")  # they hold no paths, which would need a base of their own

# YAML 1.1 reads Norwegian (`no`) as false, 12:00:00 as a number and 1e-4 as text. Here only
# null and decimal numbers have a type of their own, and the schema converts the remaining text.
NULL = re.compile(r"|~|null|Null|NULL")
INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,30})")
FLOAT = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")


class Document:
    def __init__(self, path: Path, is_included: bool = False) -> None:
        self.path = path
        self.included: dict[str, Document] = {}  # by the sections that they give
        self._lines: dict[Location, int] = {}
        self._values = 0
        root = _compose(path)
        if not isinstance(root, yaml.MappingNode):
            raise UserError(f"{path} must hold a study: keys such as `name:` and `datasets:`.")
        self.data: dict[str, Any] = self._convert(root, ())
        if name := self.data.pop(INCLUDE, None):
            if is_included:
                raise self.error((INCLUDE,), "an included file cannot include another.")
            self._include(name)

    def _include(self, name: Any) -> None:
        """Whole sections come from the other file, so nothing is ever merged."""
        if not isinstance(name, str) or not (file := self.path.parent / name).is_file():
            raise self.error((INCLUDE,), f"give one file, relative to this one. {name} is none.")
        other = Document(file, is_included=True)
        for section in other.data:
            if section not in INCLUDABLE:
                raise other.error((section,), f"it can only give {', '.join(INCLUDABLE)}.")
            if section in self.data:
                raise self.error((section,), f"this key is given in {file} too.")
        self.data |= other.data
        self.included = dict.fromkeys(other.data, other)

    def error(self, location: Location, message: str) -> UserError:
        if location and (other := self.included.get(str(location[0]))):
            return other.error(location, message)
        written = location
        while written and written not in self._lines:
            written = written[:-1]
        line = f", line {self._lines[written]}" if written else ""
        key = without_secrets(".".join(map(str, location)))
        return UserError(f"{self.path}{line}: {key}{': ' if key else ''}{message}")

    def _convert(self, node: yaml.Node, location: Location) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(location) > MAX_DEPTH:
            raise self.error(
                location[:1],
                f"with its aliases expanded, a study may hold {MAX_VALUES:,} values, "
                f"{MAX_DEPTH} levels deep.",
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*location, n)) for n, item in enumerate(node.value)]
        text = node.value
        if isinstance(node, yaml.ScalarNode) and node.style:  # quoted
            return text
        if NULL.fullmatch(text):
            return None
        if INTEGER.fullmatch(text):
            return int(text)
        return float(text) if FLOAT.fullmatch(text) else text

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(location, "a key must be a name.")
            here = (*location, key.value)
            self._lines[here] = key.start_mark.line + 1
            if key.value in mapping:
                raise self.error(here, "this key is given twice.")
            mapping[key.value] = self._convert(value, here)
        merged = mapping.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self.error((*location, "<<"), "only keys and values can be merged.")
            mapping |= {key: value for key, value in inherited.items() if key not in mapping}
        return mapping


def unknown(kind: str, name: str, valid: Collection[str]) -> str:
    if nearest := difflib.get_close_matches(name.lower(), valid, n=1):
        return f"unknown {kind}. Did you mean {nearest[0]}?"
    return f"unknown {kind}. Choose from {', '.join(valid)}."


def _compose(path: Path) -> yaml.Node | None:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES:,} bytes, so it is no study.")
        return yaml.compose(content.decode("utf-8-sig"), yaml.BaseLoader)
    except FileNotFoundError:
        raise UserError(
            f"There is no study file {path}. `freerun init` writes one, "
            "and --configfile names another."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = f"{path}, line {mark.line + 1}" if mark else path
        fault = ", ".join(filter(None, [error.context, error.problem]))
        raise UserError(f"{where}: not valid YAML: {fault}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not valid YAML: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise UserError(f"{path} is nested more than {MAX_DEPTH} levels deep.") from None
