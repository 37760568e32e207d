"""The `diagnose` job: one model's measures on a sample of one split."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from freerun.corpus.subwords import Tokeniser
from freerun.diagnostics.options import DiagnosticOptions
from freerun.diagnostics.recovery import corrupt, count_recovery
from freerun.diagnostics.steps import count_steps, predictions
from freerun.errors import UserError
from freerun.files import read_lines
from freerun.metrics.formulas import CHOOSING_METRICS, metric
from freerun.metrics.scores import corpus_scores
from freerun.models.folder import open_folder
from freerun.models.hardware import computing_in, product_dtype, start_device
from freerun.models.model import Model
from freerun.models.sequences import Sequences
from freerun.models.storage import load_settings
from freerun.options import Task
from freerun.report.diagnostics import Beam, Diagnostics, Recovery, Steps, save_diagnostics
from freerun.report.words import words
from freerun.search.batches import batch_rows, batches
from freerun.search.options import DecodeOptions, with_defaults
from freerun.search.translate import source_limit, translate
from freerun.strategies.schedules import Floats

SEED = 0
GRAM = 3


def diagnose(
    model_folder: Path,
    corpus: Path,
    split: str,
    language: str,
    task: Task,
    options: DiagnosticOptions,
    decode: DecodeOptions,
    output: Path,
) -> None:
    """Measure a model on `corpus/<split>.src`, and write the result into the folder `output`."""
    model, subwords = open_folder(model_folder, start_device())
    decode = with_defaults(decode, load_settings(model_folder).decoding)
    sources, *references = sample(corpus, split, options.segments)

    def encoded(tokeniser: Tokeniser, lines: list[str]) -> list[list[int]]:
        room = source_limit(model, decode) - 1
        return [[*row[:room], tokeniser.eos] for row in tokeniser.encode(lines)]

    with computing_in(model.device, product_dtype(model.device, decode.precision)):
        steps, recovery = count_tokens(
            model, encoded(subwords.source, sources), encoded(subwords.target, references[0])
        )
    names, wanted = CHOOSING_METRICS[task], [words(line, language) for line in references[0]]
    beams = []
    for size in sorted({*options.beams, decode.beam}):
        widened = decode.model_copy(update={"beam": size})
        outputs = translate(model, subwords, sources, widened, task)
        produced = [words(line, language) for line in outputs]
        beam = Beam(
            size=size,
            score=fmean(corpus_scores(names, outputs, references, language).values()),
            length_ratio=sum(map(len, produced)) / max(1, sum(map(len, wanted))),
            repetition=repetition(produced),
        )
        beams.append(beam)
    diagnostics = Diagnostics(
        split=split,
        segments=len(sources),
        metric=metric(names[0]).label if len(names) == 1 else "Mean ROUGE",
        steps=steps,
        recovery=recovery,
        beams=beams,
        own_beam=decode.beam,
        reference_repetition=repetition(wanted),
    )
    save_diagnostics(diagnostics, output)


def sample(corpus: Path, split: str, segments: int) -> list[list[str]]:
    """The sources and then each reference, of segments that have text on both sides."""
    files = [corpus / f"{split}.src", *sorted(corpus.glob(f"{split}.ref*"))]
    texts = list(map(read_lines, files))
    usable = [index for index, pair in enumerate(zip(*texts[:2], strict=True)) if all(pair)]
    if not usable:
        raise UserError(f"No segment of {split} has both a source and a reference to diagnose.")
    chosen = np.sort(np.random.default_rng(SEED).permutation(usable)[:segments])
    return [[lines[index] for index in chosen] for lines in texts]


@torch.no_grad()
def count_tokens(
    model: Model, sources: list[list[int]], targets: list[list[int]]
) -> tuple[Steps, Recovery]:
    corruptions = corrupt(targets, np.random.default_rng(SEED))
    longest = max(map(len, targets))
    lengths = np.maximum([*map(len, sources)], [*map(len, targets)])
    steps: dict[str, Floats] = defaultdict(lambda: np.zeros(()))
    recovery = steps.copy()
    for batch in batches(lengths, batch_rows(model)):
        encoding = model.encode(Sequences.from_lists([sources[i] for i in batch], model.device))
        target = Sequences.from_lists([targets[i] for i in batch], model.device)
        forced = predictions(model, encoding, target)
        wrong = [corruptions[i] for i in batch]
        for totals, counts in (
            (steps, count_steps(model, encoding, target, forced, longest)),
            (recovery, count_recovery(model, encoding, target, forced, wrong)),
        ):
            totals |= {name: totals[name] + values for name, values in counts.items()}
    return (
        Steps.model_validate({name: total.round(6).tolist() for name, total in steps.items()}),
        Recovery.model_validate(
            {name: total.round(6).tolist() for name, total in recovery.items()}
        ),
    )


def repetition(segments: list[list[str]]) -> float:
    """The share of trigrams that occurred earlier in their segment."""
    grams = [list(zip(*(each[n:] for n in range(GRAM)), strict=False)) for each in segments]
    return sum(len(each) - len(set(each)) for each in grams) / max(1, sum(map(len, grams)))
