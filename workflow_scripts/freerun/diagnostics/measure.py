"""The `diagnose` job."""

from pathlib import Path

from freerun.diagnostics.options import DiagnosticOptions
from freerun.options import Task
from freerun.search.options import DecodeOptions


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
