"""A folder for what is slow to make again: the corpus, and outside tools' output by content."""

from __future__ import annotations

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path


class RejectedError(Exception):
    """An outside compiler does not accept the source."""


def folder(name: str) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise"
    path = Path(os.environ.get("LANEWISE_CONFORMANCE_CACHE") or default) / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def tree(place: Path, make: Callable[[Path], Path]) -> Path:
    """The folder that `make` fills inside a scratch folder, made once however many jobs ask."""
    if not place.exists():
        with (place.parent / f"{place.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not place.exists():
                with tempfile.TemporaryDirectory(dir=place.parent) as scratch:
                    make(Path(scratch)).rename(place)
    return place


def cached(name: str, key: list[str], suffix: str, make: Callable[[Path], Path]) -> Path:
    """The file that `make` builds in a scratch folder, made once for each `key`.

    A rejection is remembered too, and raised again.
    """
    digest = hashlib.sha256("\0".join(key).encode(errors="replace")).hexdigest()[:32]
    result = folder(name) / (digest + suffix)
    rejection = result.with_suffix(".rejected")
    if not result.exists() and not rejection.exists():
        with tempfile.TemporaryDirectory(dir=result.parent) as scratch:
            try:
                make(Path(scratch)).replace(result)
            except RejectedError as error:
                message = Path(scratch) / "rejection"
                message.write_text(str(error))
                message.replace(rejection)
    if not result.exists():
        raise RejectedError(rejection.read_text())
    return result
