"""The CPU time of all four ROUGE scores, against calling rouge-score on each summary.

Usage: python -m benchmarks.rouge REFERENCES OUTPUTS [SEGMENTS]
The files are English, with sentence breaks, in any format that `freerun compare` reads.
"""

import sys
from pathlib import Path
from statistics import fmean
from time import process_time

from rouge_score.rouge_scorer import RougeScorer

from freerun.metrics.options import ROUGE
from freerun.metrics.scores import corpus_scores, read_segments
from freerun.metrics.sentences import marked_sentences


def with_freerun(references: list[str], outputs: list[str]) -> list[float]:
    return list(corpus_scores(ROUGE, outputs, [references], "en").values())


def with_rouge_score(references: list[str], outputs: list[str]) -> list[float]:
    scores = list(map(RougeScorer(ROUGE, use_stemmer=True).score, references, outputs))
    return [100 * fmean(score[name].fmeasure for score in scores) for name in ROUGE]


def main(references: str, outputs: str, segments: str | None = None) -> None:
    chosen = slice(int(segments) if segments else None)
    texts = [
        ["\n".join(marked_sentences(text)) for text in read_segments(Path(path))[chosen]]
        for path in (references, outputs)
    ]
    print(f"{len(texts[0]):,} summaries; {', '.join(ROUGE)}")
    seconds = []
    for name, scorer in {"freerun": with_freerun, "rouge-score": with_rouge_score}.items():
        start = process_time()
        values = scorer(*texts)
        seconds.append(process_time() - start)
        print(f"{name:12}{seconds[-1]:7.2f} s ", *(f"{value:.6f}" for value in values))
    print(f"freerun is {seconds[1] / seconds[0]:.1f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
