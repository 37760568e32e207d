"""Which training pairs are kept, and a count of the others by reason."""

import hashlib
import math
import re
from collections.abc import Collection
from typing import Self

from pydantic import Field

from freerun.corpus.pairs import bare
from freerun.options import Options, Task

EMPTY, TOO_LONG, RATIO = "empty_side", "too_long", "length_ratio"
HELD_OUT, DRAWN, DUPLICATE = "source_in_another_split", "drawn_for_valid_or_test", "duplicate"
REASONS = (EMPTY, TOO_LONG, RATIO, HELD_OUT, DRAWN, DUPLICATE)
NOTED_LINES = 1_000

# A Chinese character, a kana or a Korean syllable says about as much as three letters.
DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]+")
SLACK = 15  # added to both lengths of a ratio, since short labels vary most


class Limits(Options):
    max_characters: int = Field(1500, ge=1)
    """The longest side of a training pair. For summaries, only if it is set."""
    max_ratio: float = Field(3.0, ge=1)
    """The most that a training pair's longer side may be over its shorter one, after adding 15
    characters to both. For summaries, only if it is set."""
    max_valid: int | None = Field(None, ge=1)
    """Keep only this many validation pairs, evenly spread, since every row decodes them. The others
    are still never trained on."""

    def suited_to(self, task: Task) -> Self:
        """A document may have any length, unless a limit was asked for."""
        if task == "translation":
            return self
        unset = {"max_characters", "max_ratio"} - self.model_fields_set
        return self.model_copy(update=dict.fromkeys(unset, math.inf))

    def objection(self, source: str, target: str) -> str | None:
        if not (source and target):
            return EMPTY
        shorter, longer = sorted((length(source), length(target)))
        if longer > self.max_characters:
            return TOO_LONG
        return RATIO if longer + SLACK > self.max_ratio * (shorter + SLACK) else None


def length(text: str) -> int:
    """In characters, of which those of dense scripts count three times."""
    if text.isascii():
        return len(text)
    return len(text) + 2 * sum(map(len, DENSE.findall(text)))


class Seen:
    """A set of texts in about 12 bytes each, where Python's own would take 100 for a hash."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = {}

    def add(self, text: str) -> bool:
        """Whether the text is new."""
        digest = hashlib.blake2b(text.encode(), digest_size=12).digest()
        bucket = self._buckets.setdefault(int.from_bytes(digest[:2]), bytearray())
        if is_new := digest[2:] not in bucket:
            bucket += digest[2:]
        return is_new


class Sieve:
    """Is shown each tidied pair in turn. `drawn` holds the bare sources that were split off."""

    def __init__(
        self, limits: Limits, held_out: Collection[str] = (), drawn: Collection[str] = ()
    ) -> None:
        self.limits, self.held_out, self.drawn = limits, held_out, drawn
        self.read = 0
        self.dropped = dict.fromkeys(REASONS, 0)
        self.dropped_lines: dict[str, list[int]] = {reason: [] for reason in REASONS}
        self._seen = Seen()

    def keeps(self, source: str, target: str) -> bool:
        self.read += 1
        if reason := self.limits.objection(source, target) or self._overlap(source, target):
            self.dropped[reason] += 1
            if self.dropped[reason] <= NOTED_LINES:
                self.dropped_lines[reason].append(self.read)
        return not reason

    def _overlap(self, source: str, target: str) -> str | None:
        if source in self.held_out:
            return HELD_OUT
        if self.drawn and bare(source) in self.drawn:
            return DRAWN
        return None if self._seen.add(f"{source}\n{target}") else DUPLICATE
