"""Context managers that go around each piece of work."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.errors import Error, InternalError


@contextmanager
def our_fault(activity: str) -> Iterator[None]:
    """Report any exception that is not one of Lanewise's own as the bug that it is."""
    try:
        yield
    except (Error, BrokenPipeError):
        raise
    except MemoryError:
        raise Error(f"out of memory while {activity}") from None
    except Exception as error:
        raise InternalError(f"{type(error).__name__} while {activity}: {error}") from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """The IR is one large cyclic graph, which the collector would walk again and again in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
