"""The time that each toolkit trains for, to reach the same test BLEU with the same network.

Each peer makes `PASSES` passes over the corpus, with a rate that was chosen on the validation
set. freerun, with its defaults, makes longer and longer runs until it is ahead of both.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sacrebleu import corpus_bleu

from benchmarks import training
from benchmarks.bench import Bench, row, table
from benchmarks.peers import read_ids
from benchmarks.race import Contender, run_out
from freerun import Translator
from freerun.corpus.subwords import Subwords
from freerun.files import read_json, read_lines
from freerun.models.options import PRESETS
from freerun.training.budget import default_batch_tokens
from freerun.training.task import RECORD

PASSES = 3
OUR_PASSES = 0.75, 1, 1.5, 2, 3, 4, 6
PEER_BATCH_TOKENS = 1024
PEER_RATES_AT_WIDTH_256 = {"Transformers": 1.5e-3, "pymarian": 0.75e-3}


class Trained(NamedTuple):
    seconds: float  # in updates
    megabytes: float
    valid: float
    test: float


def steps_for(corpus: Path, passes: float, batch_tokens: int | None = None) -> int:
    tokens = sum(map(len, read_ids(corpus / "ids/train.ref")))
    return round(passes * tokens / (batch_tokens or default_batch_tokens(tokens)))


def pretrained(corpus: Path, size: str, passes: float, anew: bool = False) -> Path:
    """A finished run of freerun's. One from an earlier benchmark will do, except for its time."""
    output = corpus / f"{size}-{passes}-passes"
    if anew and output.exists():
        shutil.rmtree(output)
    if not output.exists():
        run = {"corpus": corpus, "preset": f"transformer-{size}", "output": output}
        run_out(Contender("ours:pretrain", run | {"steps": steps_for(corpus, passes)}))
    return output


def bleu(corpus: Path, split: str, outputs: list[str]) -> float:
    return corpus_bleu(outputs, [read_lines(corpus / f"clean/{split}.ref")]).score


def bleu_of_ids(corpus: Path, split: str, file: Path) -> float:
    outputs = Subwords(corpus / "subwords").target.decode([ids[:-1] for ids in read_ids(file)])
    return bleu(corpus, split, outputs)


def ours(corpus: Path, size: str, passes: float) -> Trained:
    output = pretrained(corpus, size, passes, anew=True)
    record, translator = read_json(output / RECORD), Translator(output / "model")
    valid, test = (
        bleu(corpus, split, translator.translate(read_lines(corpus / f"clean/{split}.src")))
        for split in ("valid", "test")
    )
    return Trained(record["seconds"], record["peak_memory"] / 1e6, valid, test)


def theirs(bench: Bench, corpus: Path, size: str, name: str, precision: str) -> Trained | None:
    preset, steps = f"transformer-{size}", steps_for(corpus, PASSES, PEER_BATCH_TOKENS)
    rate = PEER_RATES_AT_WIDTH_256[name] * 256 / PRESETS[preset].width
    setting = {"batch_tokens": PEER_BATCH_TOKENS, "steps": steps, "rate": rate}
    peers = training.peers(
        bench, corpus, PRESETS[preset], precision, output=bench.folder, **setting
    )
    if name not in peers:
        return None
    cost = run_out(peers[name])
    valid, test = (bleu_of_ids(corpus, s, bench.folder / f"{s}.ids") for s in ("valid", "test"))
    return Trained(*cost, valid, test)


def seconds_to(score: float, runs: list[Trained]) -> float:
    """Between two runs, BLEU is taken to grow with the logarithm of time."""
    times = np.log([run.seconds for run in runs])
    return float(np.exp(np.interp(score, [run.test for run in runs], times)))


def time_to_bleu(bench: Bench) -> None:
    corpus = bench.first_corpus
    precisions = {"Transformers": training.precisions(bench)[0], "pymarian": "fp32"}
    for size in bench.given.models or ["tiny"]:
        title = f"Time to the same test BLEU: {size}, {corpus.name} subwords, beam 4."
        table(title, "run", "seconds", "host MB", "valid", "test", "freerun's seconds", "ratio")
        peers = {name: theirs(bench, corpus, size, name, p) for name, p in precisions.items()}
        peers = {name: peer for name, peer in peers.items() if peer}
        runs = []
        for passes in OUR_PASSES:
            runs.append(ours(corpus, size, passes))
            row(f"freerun, {passes} passes", *cells(runs[-1]), "", "")
            if all(runs[-1].test >= peer.test for peer in peers.values()):
                break
        for name, peer in peers.items():
            seconds = seconds_to(peer.test, runs)
            under, over = ("under ", "over ") if peer.test < runs[0].test else ("", "")
            reached = [f"{under}{seconds:.0f}", f"{over}{peer.seconds / seconds:.2f}"]
            outcome = reached if runs[-1].test >= peer.test else ["not reached", ""]
            row(f"{name}, {PASSES} passes", *cells(peer), *outcome)


def cells(run: Trained) -> list[str]:
    return [f"{run.seconds:.0f}", f"{run.megabytes:,.0f}", f"{run.valid:.1f}", f"{run.test:.1f}"]
