"""A line on the terminal that says how far a long run has come."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]  # Takes the share that is done.

_QUIET_SECONDS = 2.0
_INTERVAL_SECONDS = 0.2
_ERASE = "\r\x1b[K"


@contextmanager
def progress(what: str) -> Iterator[Advance]:
    """Shows nothing unless standard error is a terminal, and leaves nothing behind."""
    stream, start, shown = sys.stderr, time.monotonic(), 0.0
    on_terminal = stream is not None and stream.isatty()

    def advance(share: float) -> None:
        nonlocal shown
        elapsed = time.monotonic() - start
        if on_terminal and elapsed >= max(_QUIET_SECONDS, shown + _INTERVAL_SECONDS):
            shown = elapsed
            stream.write(f"{_ERASE}{what}: {share:.0%} after {elapsed:.0f} s (Ctrl-C stops it)")
            stream.flush()

    try:
        yield advance
    finally:
        if shown:
            stream.write(_ERASE)
            stream.flush()
