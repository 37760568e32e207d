"""Signs that a model has stopped translating, each judged against what the references do."""

SHORTEST, LONGEST = 0.6, 1.7  # times the references' length
MOST_EMPTY = 0.2
LEAST_VARIETY = 0.6  # times the references'
GRAM = 8  # characters, so that scripts without spaces count too


def length_ratio(outputs: list[str], references: list[str]) -> float:
    return sum(map(len, outputs)) / max(1, sum(map(len, references)))


def variety(lines: list[str]) -> float:
    """The share of character n-grams that are new in their line."""
    grams = [[line[at : at + GRAM] for at in range(len(line) - GRAM + 1)] for line in lines]
    return (1 + sum(len(set(each)) for each in grams)) / (1 + sum(map(len, grams)))


def collapse(outputs: list[str], references: list[str]) -> str | None:
    """What is wrong with the outputs, to follow the words "its outputs are"."""
    ratio = length_ratio(outputs, references)
    signs = {
        "empty": outputs.count("") - references.count("") > MOST_EMPTY * len(outputs),
        "far too short": ratio < SHORTEST,
        "alike for different sources": len(set(outputs)) < LEAST_VARIETY * len(set(references)),
        "repetitive": variety(outputs) < LEAST_VARIETY * variety(references),
        "far too long": ratio > LONGEST,
    }
    return next((sign for sign, shows in signs.items() if shows), None)
