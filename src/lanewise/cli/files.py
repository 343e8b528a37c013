"""Reading inputs, and writing outputs so that a failure leaves no half-written file."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from lanewise.errors import InputError, Location

DRAFT_PREFIX = ".lanewise-"


def read_bytes(path: Path | str) -> bytes:
    from lanewise.frontend.source import read_file

    return read_file(Path(path))


def read_text(path: Path | str) -> str:
    from lanewise.frontend.source import decode

    return decode(read_bytes(path))


def write_output(path: Path | str | None, contents: str | bytes) -> None:
    """Write to a file, or to standard output for None or "-"."""
    data = contents.encode(errors="surrogateescape") if isinstance(contents, str) else contents
    if path is not None and str(path) != "-":
        write_files({Path(path): data})
        return
    if isinstance(contents, bytes) and sys.stdout.isatty():
        raise InputError("binary output does not belong on a terminal; name a file with -o")
    with _writing("standard output"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def write_files(files: Mapping[Path, bytes]) -> None:
    """Write every file beside its place first, and only then move them all in."""
    drafts: dict[Path, tuple[Path, Path]] = {}
    try:
        for path, data in files.items():
            with _writing(path):
                if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
                    path.write_bytes(data)
                    continue
                place = Path(os.path.realpath(path))
                draft = place.with_name(DRAFT_PREFIX + os.urandom(8).hex())
                drafts[path] = draft, place
                draft.write_bytes(data)
                if place.exists():
                    draft.chmod(stat.S_IMODE(place.stat().st_mode))
        for path, (draft, place) in drafts.items():
            with _writing(path):
                draft.replace(place)
    finally:
        for draft, _ in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def check_output(path: Path | None, source: Path) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if path is None:
        return
    with _writing(path):
        if not path.parent.is_dir():
            raise InputError("cannot be written: its folder does not exist", Location(str(path)))
        if path.is_file() and source.exists() and path.samefile(source):
            raise InputError("is the input; name another output file", Location(str(path)))


@contextlib.contextmanager
def _writing(name: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", Location(str(name))) from None
