"""`freerun compare` as a whole process, beside the sacrebleu command and beside rouge-score.

Without your own files, the outputs are Europarl's references with a third of their words changed.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.bench import Bench, row, table
from benchmarks.race import ROOT
from freerun.files import read_lines, write_lines
from freerun.metrics.scores import read_segments
from freerun.metrics.sentences import marked_sentences
from freerun.options import SENTENCE_BREAK

SYSTEMS, SEGMENTS, RESAMPLES = 16, 3004, 10_000
SUMMARIES, SUMMARY_SENTENCES = 11_490, 2
# `compare` takes at least two systems, so this scores one as a study's job does.
ROUGE = """
import json, pathlib, sys
from freerun.metrics.options import ROUGE
from freerun.metrics.scores import corpus_scores, read_segments
references, outputs = (read_segments(pathlib.Path(file)) for file in sys.argv[1:])
scores = corpus_scores(ROUGE, outputs, [references], "en")
print(json.dumps([{"score": score} for score in scores.values()]))
"""
FREERUN = [sys.executable, "-m", "freerun.cli"]


def timed(*command: object, cwd: Path = ROOT) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, input="", capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return time.perf_counter() - began, done.stdout


def garbled(lines: list[str], seed: int) -> list[str]:
    draw, words = random.Random(seed), " ".join(lines).split()
    return [
        " ".join(draw.choice(words) if draw.random() < 1 / 3 else word for word in line.split())
        for line in lines
    ]


def systems(bench: Bench) -> list[list[str]]:
    """A reference, and outputs."""
    if bench.given.systems:
        return [read_segments(path) for path in bench.given.systems]
    lines = read_lines(bench.corpus("europarl") / "clean/train.ref")[:SEGMENTS]
    return [lines, *(garbled(lines, seed) for seed in range(SYSTEMS))]


def summaries(bench: Bench) -> list[list[str]]:
    join = f" {SENTENCE_BREAK} ".join
    if bench.given.summaries:
        files = map(read_segments, bench.given.summaries)
        return [[join(marked_sentences(text)) for text in texts] for texts in files]
    lines = read_lines(bench.corpus("europarl") / "clean/train.src")
    return [
        [join(side[start : start + SUMMARY_SENTENCES]) for start in range(SUMMARIES)]
        for side in (lines, garbled(lines, seed=0))
    ]


def written(texts: list[list[str]], folder: Path) -> list[Path]:
    files = [folder / f"text{number}.txt" for number in range(len(texts))]
    for file, lines in zip(files, texts, strict=True):
        write_lines(file, lines)
    return files


def scores(bench: Bench) -> None:
    title = "Scoring: seconds of the whole process."
    table(title, "work", "freerun", "peer", "ratio", "largest difference of a score")
    python, compare = bench.given.peers, [*FREERUN, "compare", "--json", "--reference"]

    reference, *outputs = written(systems(bench), bench.folder)
    ours, found = timed(*compare, reference, *outputs, "--resamples", RESAMPLES)
    bootstrap = "--paired-bs", "--paired-bs-n", RESAMPLES, "--paired-jobs", os.cpu_count()
    theirs, said = timed(python, "-m", "sacrebleu", reference, "-i", *outputs, *bootstrap)
    expected = [system["BLEU"]["score"] for system in json.loads(said)]
    show(f"{len(outputs)} systems, {RESAMPLES:,} resamples", ours, theirs, found, expected)

    texts = summaries(bench)
    reference, output = written(texts, bench.folder)
    ours, found = timed(sys.executable, "-c", ROUGE, reference, output)
    theirs, said = timed(python, "-m", "benchmarks.peers.rouge", reference, output)
    show(f"ROUGE of {len(texts[0]):,} summaries", ours, theirs, found, json.loads(said))


def show(work: str, ours: float, theirs: float, found: str, expected: list[float]) -> None:
    pairs = zip(json.loads(found), expected, strict=True)
    difference = max(abs(own["score"] - score) for own, score in pairs)
    row(work, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}", f"{difference:.0e}")
