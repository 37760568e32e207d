"""Signals ask a run to stop. It finishes its update and saves first."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

SIGNALS = signal.SIGTERM, signal.SIGUSR1, signal.SIGINT


@contextmanager
def stop_requests() -> Iterator[Event]:
    requested = Event()
    before = [signal.signal(number, lambda *_: requested.set()) for number in SIGNALS]
    try:
        yield requested
    finally:
        for number, handler in zip(SIGNALS, before, strict=True):
            signal.signal(number, handler)
