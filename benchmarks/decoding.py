"""Sentences a second with beam 4 in fp32, from the same weights and the same token ids.

Small models are trained on the first corpus. The others would take hours, so they keep their
random weights, and every output is made as long as the mean reference.
"""

import shutil
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import torch

from benchmarks import quality
from benchmarks.bench import Bench, row, table
from benchmarks.machine import of_the_limit
from benchmarks.peers import read_ids
from benchmarks.race import KEEP_FREED_MEMORY, Contender, race
from freerun.corpus.subwords import Subwords
from freerun.files import read_lines, write_lines
from freerun.models.options import PRESETS
from freerun.models.storage import load_model, save_model, settings_for
from freerun.search.batches import search
from freerun.search.options import DecodeOptions
from freerun.training.arithmetic import Counter

TRAINED_PASSES = {"tiny": 3, "small": 1.5}
CPU_SOURCE_TOKENS = {"tiny": 8000, "small": 4000, "base": 1500, "big": 500}
NAMES = ["freerun", "generate", "CTranslate2"]


def untrained(corpus: Path, size: str, folder: Path) -> Path:
    torch.manual_seed(1)
    subwords = Subwords(corpus / "subwords")
    settings = settings_for(PRESETS[f"transformer-{size}"], subwords)
    folder.mkdir()
    save_model(settings.build(), settings, subwords, folder)
    return folder


def some_sources(corpus: Path, tokens: float, file: Path) -> int:
    """Write the test set's first lines, up to this many tokens, and count them."""
    lines = []
    for line in read_lines(corpus / "ids/test.src"):
        if (tokens := tokens - len(line.split()) - 1) >= 0:
            lines.append(line)
    write_lines(file, lines)
    return len(lines)


def contenders(
    bench: Bench, model: Path, size: str, length: int | None, work: Path
) -> dict[str, Contender]:
    def task(name: str) -> dict[str, object]:
        return {"sources": work / "sources", "length": length, "output": work / name}

    python, device = bench.given.peers, {"device": bench.device.type}
    found = {"freerun": Contender("ours:decode", task("freerun") | {"folder": model})}
    if "transformers" in bench.peer_versions:
        own = {"folder": model, "sizes": PRESETS[f"transformer-{size}"].model_dump()}
        own |= task("generate") | device
        found["generate"] = Contender("peers.hugging_face:decode", own, python, KEEP_FREED_MEMORY)
    if "ctranslate2" in bench.peer_versions:
        from freerun.models.export import export_model

        export_model(model, work / "exported")
        own = {"folder": work / "exported", "threads": torch.get_num_threads()}
        own |= task("CTranslate2") | device
        found["CTranslate2"] = Contender("peers.ctranslate:decode", own, python, KEEP_FREED_MEMORY)
    return found


def agreement(ours: Path, theirs: Path) -> float:
    pairs = zip(read_lines(ours), read_lines(theirs), strict=True)
    return fmean(one == other for one, other in pairs)


def operations(bench: Bench, model: Path, sources: Path, length: int | None) -> float:
    """In all the matrix products of freerun's search."""
    options = DecodeOptions(min_length=length, max_length=length)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the counter sees only its own thread
    # In inference mode, the counter would not see the products inside larger operations.
    with patch.object(torch, "inference_mode", torch.no_grad), Counter() as counter:
        search(load_model(model, bench.device), read_ids(sources), options)
    torch.set_num_threads(threads)
    return 2 * counter.multiply_adds


def beam_search(bench: Bench) -> None:
    title, work = "Beam 4 in fp32: sentences a second.", bench.folder / "decoding"
    table(title, "case", *NAMES, "ratios", "same outputs", "of the limit")
    for name, corpus in bench.corpora():
        for size in bench.sizes:
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            if corpus == bench.first_corpus and size in TRAINED_PASSES:
                model = quality.pretrained(corpus, size, TRAINED_PASSES[size]) / "model"
                length = None
            else:
                model = untrained(corpus, size, work / "model")
                length = round(fmean(map(len, read_ids(corpus / "ids/test.ref"))))
            tokens = CPU_SOURCE_TOKENS[size] if bench.on_cpu else float("inf")
            count = some_sources(corpus, tokens, work / "sources")
            paces = race(contenders(bench, model, size, length, work), bench.given.seconds)
            ours, peers = paces["freerun"].rate, list(paces)[1:]
            same = [agreement(work / "freerun", work / peer) for peer in peers if not length]
            rate = operations(bench, model, work / "sources", length) / count * ours
            row(
                f"{size}, {name}, {f'{length} tokens' if length else 'trained'}",
                *(f"{paces[each].rate:,.1f}" if each in paces else "" for each in NAMES),
                ", ".join(f"{ours / paces[peer].rate:.2f}" for peer in peers),
                ", ".join(f"{each:.0%}" for each in same),
                of_the_limit(rate, bench.device, torch.float32),
            )
