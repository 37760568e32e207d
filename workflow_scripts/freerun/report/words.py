"""The units in which text is counted: words, or characters where no space parts them."""

from freerun.metrics.scores import primary_language
from freerun.options import SENTENCE_BREAK

WITHOUT_SPACES = {
    *["zh", "zho", "cmn", "yue", "ja", "jpn", "th", "tha", "lo", "lao"],
    *["km", "khm", "my", "mya", "bo", "bod", "dz", "dzo"],
}


def by_character(language: str) -> bool:
    return primary_language(language) in WITHOUT_SPACES


def words(line: str, language: str) -> list[str]:
    spaced = [word for word in line.split() if word != SENTENCE_BREAK]
    return list("".join(spaced)) if by_character(language) else spaced
