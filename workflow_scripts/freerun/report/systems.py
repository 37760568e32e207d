"""The table that `freerun compare` prints."""

import textwrap

from freerun.metrics.significance import ALPHA, FEW_SEGMENTS, TEST_NAMES, Test
from freerun.metrics.systems import SystemScore
from freerun.report.text import LINE_WIDTH, MARKS, markdown_table, one_line


def systems_table(scores: list[SystemScore], test: Test, resamples: int) -> str:
    blocks = []
    for metric in dict.fromkeys(score.metric for score in scores):
        chosen = [score for score in scores if score.metric == metric]
        label = one_line(chosen[0].label)
        title = label if chosen[0].higher_is_better else f"{label} (lower is better)"
        header = ["system", title, "gain  ", "95 % interval", "p", "p (Holm)"]
        decimals = 2 if any(abs(score.score) >= 1 for score in chosen) else 4  # COMET is below 1
        blocks.append(markdown_table([header, *(cells(score, decimals) for score in chosen)]))
        blocks += dict.fromkeys(f"{label}: {score.signature}" for score in chosen)
    note = (
        f"▲ better, ▼ worse than the baseline, at the {ALPHA} level: {TEST_NAMES[test]} "
        f"({resamples:,} resamples) with Holm's correction. The test covers the choice of test "
        "segments only, not luck in training."
    )
    return "\n\n".join([*blocks, textwrap.fill(note, LINE_WIDTH)])


def cells(score: SystemScore, decimals: int) -> list[str]:
    start = [one_line(score.system), f"{score.score:.{decimals}f}"]
    if score.verdict is None:
        return [*start, "baseline", "", "", ""]
    return [
        *start,
        f"{score.gain:+.{decimals}f} {MARKS[score.verdict]}",
        f"[{score.gain_low:+.{decimals}f}, {score.gain_high:+.{decimals}f}]",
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
        f"{score.system} has {score.label} {score.raw_score:.2f} without NFC."
        for score in scores
        if f"{score.raw_score:.2f}" != f"{score.score:.2f}"
    ]
    if scores[0].segments < FEW_SEGMENTS:
        messages.append(
            f"With fewer than {FEW_SEGMENTS} segments, intervals are too narrow and p is too small."
        )
    return messages
