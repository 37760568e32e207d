"""Target tokens a second, with the same network, dropout, batch, optimiser and precision."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from benchmarks.bench import Bench, row, table
from benchmarks.machine import of_the_limit
from benchmarks.peers import marian, read_ids
from benchmarks.race import KEEP_FREED_MEMORY, Contender, Pace, race
from freerun.corpus.subwords import Subwords
from freerun.models.hardware import has_fast_bf16
from freerun.models.options import PRESETS, Architecture

BATCH_TOKENS = {"cpu": 3072, "cuda": 16_384}
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def precisions(bench: Bench) -> list[str]:
    """The machine's best, and on a CPU also fp32, which is all that Marian has there."""
    best = "bf16" if has_fast_bf16(bench.device) else "fp32"
    if chosen := bench.given.precision:
        return [best if chosen == "auto" else chosen]
    return sorted({best, "fp32"}) if bench.on_cpu else [best]


def peers(
    bench: Bench, corpus: Path, sizes: Architecture, precision: str, **setting: Any
) -> dict[str, Contender]:
    """The other toolkits' training of this network."""
    python, found = bench.given.peers, {}
    setting |= {"sizes": sizes.model_dump(), "ids": corpus / "ids"}
    setting["vocabulary"] = Subwords(corpus / "subwords").target.size
    in_torch = setting | {"device": bench.device.type, "precision": precision}
    if sizes.kind != "transformer":
        plain = Contender("peers.recurrent:train", in_torch, python)
        return {"plain": plain, "tuned": replace(plain, environment=KEEP_FREED_MEMORY)}
    if "transformers" in bench.peer_versions:
        tuning = {"attention": "eager"} if bench.on_cpu else {"attention": "sdpa", "compiled": True}
        function = "peers.hugging_face:train"
        found["Transformers"] = Contender(function, in_torch | tuning, python, KEEP_FREED_MEMORY)
    if "pymarian" in bench.peer_versions and bench.on_cpu and precision == "fp32":
        own = {"threads": torch.get_num_threads(), "output": bench.folder} | setting
        found["pymarian"] = Contender("peers.marian:train", own, python, progress=marian.PROGRESS)
    return found


def races(
    bench: Bench, presets: list[str]
) -> Iterator[tuple[str, Path, str, str, dict[str, Pace]]]:
    tokens = bench.given.batch_tokens or BATCH_TOKENS[bench.device.type]
    inner = dict.fromkeys(["attention_dropout", "activation_dropout"], bench.given.inner_dropout)
    for precision in precisions(bench):
        for name, corpus in bench.corpora():
            for preset in presets:
                sizes = PRESETS[preset]
                if sizes.kind == "transformer":
                    sizes = sizes.model_copy(update=inner)
                own = {"corpus": corpus, "sizes": sizes.model_dump(), "precision": precision}
                contenders = {"freerun": Contender("ours:updates", own | {"batch_tokens": tokens})}
                contenders |= peers(bench, corpus, sizes, precision, batch_tokens=tokens)
                case = f"{preset.removeprefix('transformer-')}, {name}, {precision}"
                yield case, corpus, preset, precision, race(contenders, bench.given.seconds)


def compared(paces: dict[str, Pace], names: list[str]) -> list[str]:
    """Each one's speed, ours over the fastest peer's, and our memory and that peer's."""
    ours = paces["freerun"]
    best = max((pace for name, pace in paces.items() if name != "freerun"), default=ours)
    speeds = [f"{paces[name].rate:,.0f}" if name in paces else "" for name in names]
    return [
        *speeds,
        f"{ours.rate / best.rate:.2f}",
        f"{ours.megabytes:,.0f} / {best.megabytes:,.0f}",
    ]


def transformers(bench: Bench) -> None:
    names = ["freerun", "Transformers", "pymarian"]
    title = "Training: target tokens a second."
    table(title, "case", *names, "ratio", "host MB, ours / theirs", "of the limit")
    presets = [f"transformer-{size}" for size in bench.sizes]
    for case, corpus, preset, precision, paces in races(bench, presets):
        rate = paces["freerun"].rate * operations_a_token(corpus, preset)
        row(case, *compared(paces, names), of_the_limit(rate, bench.device, DTYPES[precision]))


def recurrent(bench: Bench) -> None:
    names, title = ["freerun", "plain", "tuned"], "Recurrent training: target tokens a second."
    table(title, "case", *names, "ratios", "host MB")
    for case, *_, paces in races(bench, ["gru", "rnnsearch"]):
        ours, *others = paces.values()
        row(
            case,
            *(f"{pace.rate:,.0f}" for pace in paces.values()),
            ", ".join(f"{ours.rate / other.rate:.2f}" for other in others),
            " / ".join(f"{pace.megabytes:,.0f}" for pace in paces.values()),
        )


def operations_a_token(corpus: Path, preset: str) -> float:
    """In the weights' matrix products, forward and backward. Attention is not counted."""
    sizes = PRESETS[preset]
    square, feed_forward = sizes.width**2, 2 * sizes.width * sizes.feed_forward
    of_source = sizes.encoder_layers * (4 * square + feed_forward)
    of_source += sizes.decoder_layers * 2 * square
    of_target = sizes.decoder_layers * (6 * square + feed_forward)
    of_target += sizes.width * Subwords(corpus / "subwords").target.size
    source, target = (sum(map(len, read_ids(corpus / f"ids/train.{s}"))) for s in ("src", "ref"))
    return 6 * (of_source * source / target + of_target)
