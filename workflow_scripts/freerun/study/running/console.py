"""Snakemake's messages on the terminal. Its log file gets all of them regardless."""

import logging
import re
import sys
from typing import TextIO

NOISE = re.compile(
    "Assuming unrestricted|Building DAG|Using shell|Provided (cores|remote)|Rules claiming"
    "|CalledProcessError"  # a job's shell command, where the job has said what went wrong
    "|Exiting because a job|At least one job"
    "|trying to guess|Unable to guess|No account was given"  # the Slurm plugin; Slurm has a default
)


class Terminal:
    def __init__(self, snakemake: logging.Logger, quiet: bool) -> None:
        self._jobs_have_started = False
        self._handlers: list[logging.StreamHandler[TextIO]] = [
            handler
            for handler in snakemake.handlers
            if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr
        ]
        for handler in self._handlers if quiet else []:
            handler.addFilter(self._is_news)

    def make_room_for_bars(self) -> None:
        """Call this once the bars are up: rich has then replaced stderr, to print above them."""
        self._jobs_have_started = True
        for handler in self._handlers:
            handler.setStream(sys.stderr)

    def _is_news(self, record: logging.LogRecord) -> bool:
        if NOISE.search(str(record.msg)):
            return False
        if not self._jobs_have_started:
            return True
        # Jobs report their own progress and faults. Only Snakemake hears of Slurm's, in `rule_msg`.
        return record.levelno >= logging.WARNING and bool(getattr(record, "rule_msg", True))
