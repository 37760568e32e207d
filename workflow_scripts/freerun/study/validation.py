"""Part of a study file as typed settings, or an error that a user can act on."""

import reprlib
from collections.abc import Collection
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from freerun.corpus.parts import without_secrets
from freerun.errors import UserError
from freerun.options import Options
from freerun.study.document import Document, Location, unknown

MAX_ERRORS = 10

Section = TypeVar("Section", bound=Options)


def parse(
    section: type[Section],
    values: dict[str, Any],
    document: Document,
    location: Location = (),
    other_keys: Collection[str] = (),
) -> Section:
    """`other_keys` are valid at the same place in the file, and so worth suggesting."""
    try:
        return section.model_validate(values)
    except ValidationError as invalid:
        messages = []
        for error in invalid.errors()[:MAX_ERRORS]:
            inner = tuple(part for part in error["loc"] if part != "[key]")
            message = _describe(error, [*_keys_at(section, inner[:-1]), *other_keys])
            messages.append(str(document.error((*location, *inner), message)))
        raise UserError("\n".join(messages)) from None


class _Discreet(reprlib.Repr):
    def repr_str(self, text: str, level: int) -> str:
        return super().repr_str(without_secrets(text), level)


def _describe(error: ErrorDetails, valid_keys: list[str]) -> str:
    given = "nothing" if error["input"] is None else _Discreet().repr(error["input"])
    match error["type"]:
        case "extra_forbidden":
            return unknown("key", str(error["loc"][-1]), valid_keys)
        case "missing":
            return "this key is required."
        case "value_error":
            message = str(error["ctx"]["error"])
            return message if message.endswith((".", "?")) else f"{message}."
        case "model_type" | "dict_type":
            return f"should be keys with values, not {given}."
        case "too_short":
            return "has too few entries."
    return f"{error['msg'].removeprefix('Input ')}, not {given}."


def _keys_at(annotation: Any, location: Location) -> list[str]:
    fields = getattr(annotation, "model_fields", {})
    if not location:
        return list(fields)
    if location[0] in fields:
        return _keys_at(fields[location[0]].annotation, location[1:])
    # In a dict or a list, the last type argument is that of the entries.
    return _keys_at((None, *get_args(annotation))[-1], location[1:])
