"""Host object code on disk, named by the IR that it came from.

The store is only ever a saving: if it cannot be read or written, the code is compiled again.
"""

from __future__ import annotations

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

_FORMAT = b"lanewise native 1\n"
_MOST_BYTES = 256 << 20
_PRUNING_ODDS = 16  # One new entry in this many looks at the size of the folder.


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "lanewise", "native")


def _header(key: str, binary: bytes) -> bytes:
    return _FORMAT + hashlib.sha256(key.encode() + binary).digest()


def fetch(key: str) -> bytes | None:
    path = _folder() / key
    try:
        contents = path.read_bytes()
    except OSError:
        return None
    binary = contents[len(_header(key, b"")) :]
    if not contents.startswith(_header(key, binary)):
        return None
    with suppress(OSError):
        path.touch()
    return binary


def keep(key: str, binary: bytes) -> None:
    folder = _folder()
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=folder, suffix=".part")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(_header(key, binary) + binary)
            os.replace(name, folder / key)
        finally:
            Path(name).unlink(missing_ok=True)
        if int(key, 16) % _PRUNING_ODDS == 0:
            _prune(folder)


def _prune(folder: Path) -> None:
    """Those that were used longest ago go first."""
    files = [(path.stat(), path) for path in folder.iterdir()]
    total = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES:
            path.unlink(missing_ok=True)
