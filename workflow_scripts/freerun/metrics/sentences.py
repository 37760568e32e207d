"""A summary's sentences: where its breaks mark them, or by a rule that needs no trained model."""

import re

from freerun.options import SENTENCE_BREAK

BREAK = re.compile(f"{SENTENCE_BREAK}|\n")
CLOSERS = "\"'”’»)\\]」』）"
# A candidate: closing punctuation before a space, or a stop of a script without spaces.
ENDING = re.compile(rf"[.!?…؟۔।॥።](?:[{CLOSERS}]| ''| [”»)])*(?=\s)|[。！？]+[{CLOSERS}]*")
NEXT_LETTER = re.compile(r"\W*(\w)")
ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[^\W\d]|mrs?|ms|dr|prof|st|mt|jr|sr|gen|gov|sen|rep|rev|lt|col|sgt|capt|vs|cf"
    r"|al|figs?|eqs?|sec|vol|approx|jan|feb|aug|sept?|oct|nov|dec|nr|bzw|ca|mme)$",
    re.IGNORECASE,
)
LONGEST_ABBREVIATION = 6


def marked_sentences(text: str) -> list[str]:
    return [sentence for part in BREAK.split(text) if (sentence := part.strip())]


def has_breaks(lines: list[str]) -> bool:
    return any(map(BREAK.search, lines))


def without_breaks(text: str) -> str:
    return " ".join(marked_sentences(text))


def split_sentences(text: str) -> list[str]:
    """For plain, lower-cased or tokenised text. Breaks that are there already count too."""
    sentences = []
    for part in marked_sentences(text):
        cased = not part.islower()
        ends = [match.end() for match in ENDING.finditer(part) if ends_sentence(match, cased)]
        sentences += [part[a:b].strip() for a, b in zip([0, *ends], [*ends, None], strict=True)]
    return sentences


def ends_sentence(ending: re.Match[str], cased: bool) -> bool:
    text, stop = ending.string, ending.start()
    following = NEXT_LETTER.match(text, ending.end())
    if not following or ENDING.search(text, ending.end(), following.end()):
        return False  # what is left, or what lies before the next ending, has no word
    if text[stop] not in ".!?…" or text[stop - 1 : stop + 1] == " .":  # never inside a sentence
        return True
    if cased and following[1].islower():
        return False
    start = max(stop - LONGEST_ABBREVIATION, 0)
    return not (text[stop] == "." and ABBREVIATION.search(text, start, stop))
