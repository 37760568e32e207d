"""Training speed beside a loop over Transformers' Marian model: same size, dropout and batch."""

import argparse
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

from benchmarks import data, loops, machine
from benchmarks.loops import Loop, Setting
from freerun.models.hardware import product_dtype, start_device
from freerun.models.options import PRESETS

DEFAULT_MODELS = {"cpu": ["small"], "cuda": ["base", "big"]}
BATCH_TOKENS = {"cpu": 3072, "cuda": 32_768}
WARM_UP_UPDATES = 20
ROUNDS = 3

loop: Loop  # in a worker, the one that it times


def contenders(device: torch.device, everything: bool) -> dict[str, Callable[[Setting], Loop]]:
    """The first is the one that the others are compared with."""
    named: dict[str, Callable[[Setting], Loop]] = {"Transformers, plain": loops.marian}
    if device.type == "cpu":
        named["Transformers, tuned"] = partial(loops.marian, tuned=True)
    else:
        named["Transformers, compiled"] = partial(loops.marian, compiled=True)
    named["freerun"] = loops.freerun
    if everything:
        named["freerun, Muon"] = partial(loops.freerun, optimizer="muon")
        for method in ("ss_decoding", "ss_composite"):
            named[f"freerun, {method}"] = partial(loops.freerun, method=method)
    return named


def warm_up(build: Callable[[Setting], Loop], setting: Setting) -> None:
    global loop
    loop = build(setting)
    for _ in range(WARM_UP_UPDATES):
        loop()
    torch.cuda.empty_cache()


def measure(device: torch.device, seconds: float) -> float:
    for _ in range(3 if device.type == "cuda" else 0):  # takes back the memory that it gave up
        loop()
    speed = machine.rate(loop, device, seconds)
    torch.cuda.empty_cache()
    return speed


def race(setting: Setting, seconds: float, everything: bool) -> dict[str, float]:
    """Each loop has its own process, and they take turns, so that drift reaches all alike."""
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        workers = {}
        for name, build in contenders(setting.device, everything).items():
            workers[name] = stack.enter_context(ProcessPoolExecutor(1, spawn))
            workers[name].submit(warm_up, build, setting).result()
        turn = partial(measure, setting.device, seconds / ROUNDS)
        rounds = [[each.submit(turn).result() for each in workers.values()] for _ in range(ROUNDS)]
    return dict(zip(workers, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make benchmark ARGS=", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=["tiny", "small", "base", "big"])
    parser.add_argument("--files", nargs=2, type=Path, help="a corpus in place of Multi30k")
    parser.add_argument("--vocab-size", type=int, default=8000)
    parser.add_argument("--batch-tokens", type=int)
    parser.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto")
    parser.add_argument("--seconds", type=float, default=24, help="timed, for each loop")
    parser.add_argument("--all", action="store_true", help="also time Muon and the strategies")
    return parser.parse_args()


def main() -> None:
    given, device = arguments(), start_device()
    dtype = product_dtype(device, given.precision)
    limit = machine.product_rate(device, dtype)
    print(f"{machine.description(device)}; {dtype} products at {limit / 1e9:,.0f} GFLOP/s")
    print(f"torch {torch.__version__}, transformers {version('transformers')}")
    with tempfile.TemporaryDirectory() as folder:
        data.prepare(Path(folder), given.files, given.vocab_size)
        for size in given.models or DEFAULT_MODELS[device.type]:
            inner_dropout = {"attention_dropout": 0.1, "activation_dropout": 0.1}
            architecture = PRESETS[f"transformer-{size}"].model_copy(update=inner_dropout)
            tokens = given.batch_tokens or BATCH_TOKENS[device.type]
            setting = Setting(Path(folder), architecture, tokens, device, dtype)
            speeds = race(setting, given.seconds, given.all)
            first, operations = next(iter(speeds.values())), setting.operations_a_token()
            print(
                f"\n{f'{size}, {tokens:,} tokens':28}{'tokens/s':>10}{'ratio':>8}{'of limit':>10}"
            )
            for name, speed in speeds.items():
                share = speed * operations / limit
                print(f"{name:28}{speed:10,.0f}{speed / first:8.2f}{share:10.0%}", flush=True)
