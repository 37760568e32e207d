"""What every reader delivers, and the form in which text is compared and stored."""

import unicodedata
from collections.abc import Iterable

Pair = tuple[str, ...]
"""A source and its target, and then any further references."""

Split = Iterable[Pair]
"""Pairs in order. A split can be iterated more than once, and need not fit in memory."""

SUMMARY = "summary.json"  # beside the text of a cleaned folder
BYTE_ORDER_MARK = "\ufeff"
FINAL_PUNCTUATION = " .!?:;,…。！？：；，"


def single_spaced(text: str) -> str:
    """Drop byte order marks and collapse white space, so that no tool can see a line break."""
    return " ".join(text.replace(BYTE_ORDER_MARK, "").split())


def tidy(text: str) -> str:
    """Single-spaced and in NFC, so that text which looks the same is the same."""
    return unicodedata.normalize("NFC", single_spaced(text))


def bare(text: str) -> str:
    """What sources share that differ only in case or final punctuation."""
    return text.casefold().rstrip(FINAL_PUNCTUATION)
