"""Snakemake's messages, on the terminal that the progress bars use."""

import logging
import sys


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
    return record.levelno >= logging.WARNING and "CalledProcessError" not in str(record.msg)
