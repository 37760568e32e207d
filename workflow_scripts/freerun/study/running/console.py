"""Snakemake's messages, on the terminal that the progress bars use."""

import logging
import re
import sys

# A failed job's shell command, and the Slurm plugin's attempt to guess an account.
NOISE = re.compile(r"CalledProcessError|trying to guess|Unable to guess|No account was given")


def share_terminal(snakemake: logging.Logger, quiet: bool) -> None:
    """Call this once the bars are up. Snakemake's log file still gets every message."""
    for handler in snakemake.handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.__stderr__:
            handler.setStream(sys.stderr)  # which rich has replaced, to print above the bars
            if quiet:
                handler.addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """Jobs report their own progress and faults, but Snakemake alone hears of Slurm's."""
    if hasattr(record, "rule_msg"):
        return record.levelno >= logging.ERROR and bool(record.rule_msg)
    return record.levelno >= logging.WARNING and not NOISE.search(str(record.msg))
