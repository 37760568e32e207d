"""`report.html`: a study's results as one file that opens offline."""

from pathlib import Path
from typing import Any

from freerun.report.results import Findings


def write_page(findings: Findings, tables: dict[str, Any], figures: Path, output: Path) -> None:
    """Write the file `output`, with the tables by name and every figure in the folder `figures`."""
