"""What every reader delivers, and the form in which text is compared and stored."""

from collections.abc import Iterable

Pair = tuple[str, str]
"""A source and its target."""

Split = Iterable[Pair]
"""Pairs in order. A split can be iterated more than once, and need not fit in memory."""

BYTE_ORDER_MARK = "\ufeff"


def tidy(text: str) -> str:
    """Drop byte order marks and collapse white space, so that no tool can see a line break."""
    return " ".join(text.replace(BYTE_ORDER_MARK, "").split())
