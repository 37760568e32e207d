"""The summary that `freerun inspect` gives of a split."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate

from freerun.corpus.sieve import Limits, Sieve
from freerun.metrics.sentences import without_breaks
from freerun.options import SENTENCE_BREAK, Task

SHOWN_LINES = 5


class Survey:
    def __init__(self, task: Task = "translation") -> None:
        self.task = task
        self.sieve = Sieve(Limits().suited_to(task))
        self.copies = 0
        self.lengths: dict[str, Counter[int]] = defaultdict(Counter)

    def add(self, source: str, target: str, *more_references: str) -> None:
        self.sieve.keeps(source, target)
        self.copies += bool(source) and source == target
        for side, text in (("source", source), ("target", without_breaks(target))):
            self.lengths[f"{side} words"][len(text.split())] += 1
            self.lengths[f"{side} characters"][len(text)] += 1
        if self.task == "summarization":
            self.lengths["target sentences, as marked"][target.count(SENTENCE_BREAK) + 1] += 1
            self.lengths["references"][1 + len(more_references)] += 1

    def __str__(self) -> str:
        sieve = self.sieve
        lines = [f"{sieve.read:,} pairs, {self.copies:,} with the same text on both sides"]
        lines += (f"  {name}: {_spread(counts)}" for name, counts in self.lengths.items())
        lines.append(f"As a training set, {sum(sieve.dropped.values()):,} would be dropped")
        for reason, count in sieve.dropped.items():
            if count:
                first = ", ".join(map(str, sieve.dropped_lines[reason][:SHOWN_LINES]))
                more = ", …" if count > SHOWN_LINES else ""
                lines.append(f"  {reason}: {count:,} (pair {first}{more})")
        return "\n".join(lines)


def _spread(counts: Counter[int]) -> str:
    lengths = sorted(counts)
    running = list(accumulate(counts[length] for length in lengths))
    median = lengths[bisect_left(running, counts.total() / 2)]
    mean = sum(length * count for length, count in counts.items()) / counts.total()
    return f"min {lengths[0]:,}, median {median:,}, mean {mean:.1f}, max {lengths[-1]:,}"
