"""Compare cures for exposure bias on your own data."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from freerun.search.translator import Translator

__all__ = ["Translator"]
__version__ = "0.1.0"


def __getattr__(name: str) -> "type[Translator]":
    """`Translator` needs torch, for which most commands should not wait."""
    if name != "Translator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from freerun.search.translator import Translator

    return Translator
