"""Keys with several values, and the rows that they stand for."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from freerun.study.document import Document, Location
from freerun.study.plan import fingerprint

MOST_POINTS = 256
LONGEST_SUFFIX = 120  # a name becomes a folder

Values = dict[str, Any]


def points(
    keys: Values, fields: Mapping[str, FieldInfo], document: Document, location: Location
) -> list[Values]:
    """Every combination of the swept keys' values. Without any, one point that sets nothing."""
    swept = {key: keys[key] for key in sorted(keys) if _is_swept(keys[key], fields.get(key))}
    for key, values in swept.items():
        if not values or len(set(map(fingerprint, values))) < len(values):
            raise document.error((*location, key), "give each value to try, and each only once.")
    if (count := math.prod(map(len, swept.values()))) > MOST_POINTS:
        message = f"this sweep has {count:,} points, and the limit is {MOST_POINTS}."
        raise document.error(location, message)
    return [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]


def named(stem: str, values: Values) -> str:
    """Such as `ss_decoding.k_0.95`. A digest keeps apart values that a folder's name cannot."""
    exact = "".join(f".{key}_{_shown(value)}" for key, value in values.items())
    suffix = re.sub(r"[^a-zA-Z0-9_.-]+", "_", exact)[:LONGEST_SUFFIX]
    return stem + suffix + ("" if suffix == exact else f"_{fingerprint(exact)[:6]}")


def labelled(stem: str, values: Values) -> str:
    return stem + "".join(f", {key} {_shown(value)}" for key, value in values.items())


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "_".join(map(_shown, value))
    return "auto" if value is None else str(value)


def _is_swept(value: Any, field: FieldInfo | None) -> bool:
    """A list is one value where the key takes a list."""
    if field is None or not isinstance(value, list):
        return False
    kind: Any = field.annotation
    try:
        TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return True
    return False
