"""Whole words as tokens, as work from before subwords has them."""

from collections import Counter
from pathlib import Path

from freerun.corpus.lengths import lines_of
from freerun.corpus.tokens import EOS, UNK
from freerun.errors import UserError
from freerun.files import atomically, read_lines, write_lines

FIRST_WORD = EOS + 1
MOST_WORDS = 500_000


class WordTokeniser:
    """White space divides words. One that the training text lacks is unknown."""

    eos, unknown = EOS, UNK

    def __init__(self, file: Path) -> None:
        self._words = dict(enumerate(read_lines(file), FIRST_WORD))
        self._ids = {word: token for token, word in self._words.items()}
        self.size = FIRST_WORD + len(self._words)

    def encode(self, lines: list[str]) -> list[list[int]]:
        return [[self._ids.get(word, UNK) for word in line.split()] for line in lines]

    def decode(self, rows: list[list[int]]) -> list[str]:
        return [" ".join(self._words[each] for each in row if each >= FIRST_WORD) for row in rows]


def learn_words(texts: list[Path], output: Path) -> None:
    """Every word, the most frequent first: a model is never taught to write the unknown one."""
    counts = Counter[str]()
    for line in (line for text in texts for line in lines_of(text)):
        counts.update(line.split())
        if len(counts) > MOST_WORDS:
            raise UserError(f"The training text has over {MOST_WORDS:,} words. Use subwords.")
    with atomically(output) as partial:
        write_lines(partial, (word for word, _ in counts.most_common()))
