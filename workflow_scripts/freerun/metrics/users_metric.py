"""A user's `score(sources, outputs, references)`, which gives a number for each segment."""

import math
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from freerun.errors import UserError
from freerun.files import sha256
from freerun.metrics.stored import Score, mean_score
from freerun.metrics.texts import Texts
from freerun.users_file import described, run_file


def score_with_file(path: Path, texts: Texts) -> list[Score]:
    with redirect_stdout(sys.stderr):  # what the file prints must not spoil `compare --json`
        names = vars(run_file(path))
        function, higher_is_better = names.get("score"), names.get("HIGHER_IS_BETTER", True)
        if not callable(function):
            raise UserError(f"{path} must define a function score(sources, outputs, references).")
        if not isinstance(higher_is_better, bool):
            raise UserError(f"{path}: HIGHER_IS_BETTER must be True or False.")
        values = [ask(function, path, texts, lines) for lines in texts.outputs]
    signature = f"nrefs:{texts.reference_count}|file:{path.name}|sha256:{sha256(path)[:12]}"
    label = str(names.get("LABEL", ""))
    return [
        replace(mean_score(each, signature), label=label, higher_is_better=higher_is_better)
        for each in values
    ]


def ask(
    function: Callable[..., Iterable[float]], path: Path, texts: Texts, outputs: list[str]
) -> list[float]:
    sources = texts.sources and texts.sources.copy()  # the function may change its lists
    try:
        values = [float(value) for value in function(sources, outputs.copy(), texts.by_segment())]
    except (Exception, SystemExit) as error:
        hint = "" if sources else " (Without --source, `sources` is None.)"
        raise UserError(described(error, path) + hint) from error
    if len(values) != len(outputs):
        raise UserError(f"{path}: score gave {len(values)} numbers for {len(outputs)} segments.")
    for segment, value in enumerate(values, 1):
        if not math.isfinite(value):
            raise UserError(f"{path}: score gave {value} for segment {segment}.")
    return values
