"""Time freerun beside other toolkits. docs/performance.md explains each table."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import commands, decoding, machine, quality, scoring, strategies, training
from benchmarks.bench import Bench
from freerun.cli import plain_errors
from freerun.models.hardware import start_device

PARTS = {
    "training": training.transformers,
    "recurrent": training.recurrent,
    "quality": quality.time_to_bleu,
    "decoding": decoding.beam_search,
    "strategies": strategies.updates,
    "scoring": scoring.scores,
    "commands": commands.whole_commands,
}
USUAL_PARTS = {"cpu": list(PARTS), "cuda": ["training", "decoding", "strategies"]}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make benchmark ARGS=", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}")
    add("--models", nargs="+", choices=["tiny", "small", "base", "big"])
    add("--corpora", nargs="+", choices=["multi30k", "europarl"])
    add("--files", nargs=2, type=Path, help="a source and a target file, in place of the corpora")
    add("--methods", nargs="+", help="the strategies to time; by default all")
    add("--systems", nargs="+", type=Path, help="a reference and outputs, for `compare`")
    add("--summaries", nargs=2, type=Path, help="references and outputs, for ROUGE")
    add("--vocab-size", type=int, default=8000)
    add("--batch-tokens", type=int)
    add("--inner-dropout", type=float, default=0.1, help="on attention and activations")
    add("--precision", choices=["auto", "fp32", "bf16"], help="by default auto, and then fp32")
    add("--seconds", type=float, default=6, help="the least time for each contender")
    add("--peers", default=sys.executable, help="the Python that has the other toolkits")
    add("--folder", type=Path, help="keeps corpora and trained models for the next run")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}. Choose from: {', '.join(PARTS)}")
    return given


def main() -> None:
    given, device = arguments(), start_device()
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given, device, (given.folder or Path(scratch)).resolve())
        print(machine.description(device))
        print("Peers:", ", ".join(f"{name} {v}" for name, v in bench.peer_versions.items()))
        for part in given.parts or USUAL_PARTS[device.type]:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
