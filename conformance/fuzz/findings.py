"""Tries one input, and says what kind of fault it shows: any outcome but a result or a refusal."""

import re
import resource
import signal
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lanewise.errors import Error, InternalError

HANG_SECONDS = 5  # Of CPU time, for an input of a few kilobytes.
MEMORY_BYTES = 2 << 30


class Finding(NamedTuple):
    kind: str  # The exception and the function, fit for a file's name.
    trace: str


class Hang(BaseException):
    """Not an Exception, so that no reader can take it for bad input."""


def set_limits() -> None:
    def interrupt(*_):
        raise Hang

    signal.signal(signal.SIGPROF, interrupt)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def attempt(work: Callable[[], object]) -> tuple[object, Finding | None]:
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        return work(), None
    except (Exception, Hang) as error:
        signal.setitimer(signal.ITIMER_PROF, 0)
        return None, _finding(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _finding(error: BaseException) -> Finding | None:
    root = error
    while root.__context__ and not isinstance(root, MemoryError):
        root = root.__context__
    is_refusal = isinstance(error, Error) and not isinstance(error, InternalError)
    if is_refusal and not isinstance(root, MemoryError):
        return None
    frames = [it for it in traceback.extract_tb(root.__traceback__) if "lanewise" in it.filename]
    if isinstance(root, RecursionError):  # Where the stack ran out is chance.
        frames = [max(frames, key=lambda it: (frames.count(it), it.name))]
    place = f"{Path(frames[-1].filename).stem}.{frames[-1].name}" if frames else ""
    detail = re.sub(r"\S*[%@$\d]\S*", "", root.message)[:50] if isinstance(root, Error) else ""
    kind = re.sub(r"[^\w.]+", "-", f"{type(root).__name__} {place} {detail}").strip("-")
    return Finding(kind, f"{error}\n" + "".join(traceback.format_exception(root, limit=-8)))
