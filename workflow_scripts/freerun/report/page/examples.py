"""The segments on which a strategy and its control differ most, with the differences marked."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from freerun.metrics.formulas import metric
from freerun.metrics.scores import read_segments
from freerun.options import SENTENCE_BREAK
from freerun.report.results import BASELINES, Findings, Result
from freerun.report.words import by_character

EACH_WAY = 3  # gains, and as many losses
MOST_CONTRASTS = 30
LONGEST_SOURCE, LONGEST_OUTPUT = 500, 900  # characters

Marked = list[tuple[str, bool]]  # pieces of text, and whether the other output lacks each


@dataclass(frozen=True)
class Example:
    line: int  # from 1
    change: float
    is_gain: bool
    source: str
    reference: str
    control: Marked
    system: Marked


@dataclass(frozen=True)
class Contrast:
    """One strategy against its control, on one seed."""

    system: Result
    control: Result
    metric: str
    language: str
    different: int
    segments: int
    examples: list[Example]


def contrasts(findings: Findings) -> tuple[list[Contrast], int]:
    """In the study's order, and how many there were no room for."""
    runs = {(*run.panel, run.strategy, run.seed): run for run in findings.finished if run.output}
    panels: dict[tuple[str, str, str], dict[str, tuple[Result, Result]]] = {}
    for run in runs.values():
        control = runs.get((*run.panel, run.control or "", run.seed))
        if control and run.split == "test" and run.strategy not in BASELINES:
            panels.setdefault(run.panel, {}).setdefault(run.strategy, (run, control))
    # Every dataset and model shows its most changed row before any shows its second.
    turns = {
        (panel, row): turn
        for panel, rows in panels.items()
        for turn, row in enumerate(sorted(rows, key=lambda row: -distance(*rows[row])))
    }
    kept = sorted(turns, key=turns.__getitem__)[:MOST_CONTRASTS]
    pairs = [pair for at, rows in panels.items() for row, pair in rows.items() if (at, row) in kept]
    return [contrast(findings, *pair) for pair in pairs], len(turns) - len(kept)


def distance(system: Result, control: Result) -> float:
    ours, theirs = (next(iter(run.load_scores().values())) for run in (system, control))
    return abs(ours.value - theirs.value)


def contrast(findings: Findings, system: Result, control: Result) -> Contrast:
    setup = findings.setup(system.dataset, system.model)
    language = setup.target_language if setup else ""
    ours, theirs = system.load_scores(), control.load_scores()
    shared = [name for name in ours if name in theirs]
    name = "chrf" if "chrf" in shared else shared[0]  # one segment's BLEU is too coarse
    formula = metric(name).formula
    changes = formula(ours[name].statistics) - formula(theirs[name].statistics)
    gains = changes if ours[name].higher_is_better else -changes
    files = [system.source, system.references[0], control.output, system.output]
    sources, references, before, after = map(read_segments, filter(None, files))
    best, worst = (np.argsort(side, kind="stable")[:EACH_WAY] for side in (-gains, gains))
    examples = [
        Example(
            int(at) + 1,
            float(changes[at]),
            bool(gains[at] > 0),
            shown(sources[at], LONGEST_SOURCE),
            shown(references[at], LONGEST_OUTPUT),
            *marked(shown(before[at], LONGEST_OUTPUT), shown(after[at], LONGEST_OUTPUT), language),
        )
        for at in [*best[gains[best] > 0], *worst[gains[worst] < 0]]
    ]
    different = sum(old != new for old, new in zip(before, after, strict=True))
    return Contrast(system, control, ours[name].label, language, different, len(after), examples)


def shown(text: str, longest: int) -> str:
    text = text.replace(f" {SENTENCE_BREAK} ", "\n")
    return text if len(text) <= longest else f"{text[:longest].rstrip()} […]"


def marked(first: str, second: str, language: str) -> tuple[Marked, Marked]:
    old, new = list(pieces(first, language)), list(pieces(second, language))
    matcher = SequenceMatcher(None, [*map(str.strip, old)], [*map(str.strip, new)], autojunk=False)
    spans = matcher.get_opcodes()
    return (
        [("".join(old[i:j]), kind != "equal") for kind, i, j, _, _ in spans if i < j],
        [("".join(new[i:j]), kind != "equal") for kind, _, _, i, j in spans if i < j],
    )


def pieces(text: str, language: str) -> Iterator[str]:
    """Words with their spaces, or characters with their accents, which a mark must not part."""
    if not by_character(language):
        yield from re.findall(r"\s*\S+\s*", text)
        return
    starts = [at for at, c in enumerate(text) if not (at and unicodedata.category(c)[0] == "M")]
    yield from (text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
