import csv

import pytest

from freerun.files import write_lines
from freerun.metrics.scores import score_files
from freerun.report.results import Result


@pytest.fixture
def result(tmp_path):
    """Make a run that gets `right` words of each 10 right, and `extra` words too many.

    `right` is one number or one for each segment. The first half of the sources has 3 words, and
    the second 12.
    """

    def make(strategy, right, segments=120, extra=0, language="de", **fields):
        folder = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        folder.mkdir()
        counts = [right] * segments if isinstance(right, int) else right
        half = len(counts) // 2
        write_lines(folder / "source", ["ab " * 3] * half + ["ab " * 12] * (len(counts) - half))
        write_lines(folder / "reference", ["word " * 10] * len(counts))
        write_lines(folder / "output", ("word " * n + "no " * (10 + extra - n) for n in counts))
        score_files(folder / "output", [folder / "reference"], language, folder)
        defaults = {
            "dataset": "news",
            "model": "tiny",
            "label": strategy,
            "seed": 1,
            "split": "test",
            "control": None if strategy.startswith("teacher_forcing") else "teacher_forcing",
            "source_language": "en",
        }
        return Result(
            strategy=strategy, scores=folder, source=folder / "source", **defaults | fields
        )

    return make


@pytest.fixture
def bleu_with():
    """BLEU by hand of an output of `result` with that many words right."""
    return lambda n: 100 * (n / 10 * (n - 1) / 9 * (n - 2) / 8 * (n - 3) / 7) ** 0.25


@pytest.fixture
def read_csv():
    return lambda path: list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
