"""The table that `freerun compare` prints."""

import textwrap

from freerun.metrics.formulas import METRICS
from freerun.metrics.significance import ALPHA, FEW_SEGMENTS, verdict
from freerun.metrics.systems import SystemScore
from freerun.report.text import LINE_WIDTH, MARKS, markdown_table, one_line


def systems_table(scores: list[SystemScore], resamples: int) -> str:
    blocks = []
    for metric in dict.fromkeys(score.metric for score in scores):
        chosen = [score for score in scores if score.metric == metric]
        label = METRICS[metric].label
        header = ["system", label, "gain  ", "95 % interval", "p", "p (Holm)"]
        blocks += [markdown_table([header, *map(cells, chosen)]), f"{label}: {chosen[0].signature}"]
    note = (
        f"▲ better, ▼ worse than the baseline, at the {ALPHA} level: two-sided paired bootstrap "
        f"({resamples:,} resamples) with Holm's correction. The test covers the choice of test "
        "segments only, not luck in training."
    )
    return "\n\n".join([*blocks, textwrap.fill(note, LINE_WIDTH)])


def cells(score: SystemScore) -> list[str]:
    start = [one_line(score.system), f"{score.score:.2f}"]
    if score.gain is None or score.p_holm is None:
        return [*start, "baseline", "", "", ""]
    return [
        *start,
        f"{score.gain:+.2f} {MARKS[verdict(score.gain, score.p_holm)]}",
        f"[{score.gain_low:+.2f}, {score.gain_high:+.2f}]",
        f"{score.p_value:.4f}",
        f"{score.p_holm:.4f}",
    ]


def warnings(scores: list[SystemScore]) -> list[str]:
    messages = [
        f"{score.system} looks tokenised, so its BLEU is not comparable with BLEU on plain text."
        for score in scores
        if score.tokenized
    ]
    messages += [
        f"{score.system} has {METRICS[score.metric].label} {score.raw_score:.2f} without NFC."
        for score in scores
        if f"{score.raw_score:.2f}" != f"{score.score:.2f}"
    ]
    if scores[0].segments < FEW_SEGMENTS:
        messages.append(
            f"With fewer than {FEW_SEGMENTS} segments, intervals are too narrow and p is too small."
        )
    return messages
