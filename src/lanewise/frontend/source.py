"""A source as the user saved it, and what every language's reader makes of one."""

from __future__ import annotations

import codecs
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from lanewise.errors import InputError, Location
from lanewise.ir.nodes import Module

MAX_SOURCE_BYTES = 256 << 20
STRING_NAME = "<source>"
_LFS_POINTER = b"version https://git-lfs."

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


class EntryPoint(NamedTuple):
    name: str
    stage: str = "compute"


class Unit(Protocol):
    """A source that has been parsed once, and can be translated for each of its entry points."""

    def entry_points(self) -> list[EntryPoint]: ...

    def translate(self, entry: EntryPoint) -> Module:
        """A new module each time, which the caller may change."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # For messages and locations: the path as the user gave it.
    data: bytes
    path: Path | None = None  # None for text that was given as a string.

    @classmethod
    def of(cls, source: Path | str | bytes) -> Source:
        """Read the file at a `Path`. A `str` or `bytes` is the source itself."""
        if isinstance(source, Path):
            return cls(str(source), read_file(source), source)
        data = source.encode(errors="replace") if isinstance(source, str) else source
        _check_size(data, STRING_NAME)
        return cls(STRING_NAME, data)

    @property
    def text(self) -> str:
        return decode(self.data)

    @property
    def directory(self) -> Path:
        """Where its own includes are looked for first."""
        return self.path.parent if self.path else Path()

    @property
    def location(self) -> Location:
        return Location(self.name)


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {cause}", Location(str(path))) from None
    _check_size(data, str(path))
    if data.startswith(_LFS_POINTER):
        problem = "is a Git LFS pointer, not the file itself; run `git lfs pull`"
        raise InputError(problem, Location(str(path)))
    return data


def _check_size(data: bytes, name: str) -> None:
    if len(data) > MAX_SOURCE_BYTES:
        raise InputError(f"is over the limit of {MAX_SOURCE_BYTES >> 20} MiB", Location(name))


def decode(data: bytes) -> str:
    """The text of a file in any common encoding, with no byte-order mark and plain newlines."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    text = text.rstrip("\0\x1a")  # A dump of a C string ends in NUL, and a DOS file in Ctrl-Z.
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows itself, since source text begins with ASCII.
    pattern = tuple(byte == 0 for byte in data[:4])
    if pattern == (False, True, False, True):
        return "utf-16-le"
    return "utf-16-be" if pattern == (True, False, True, False) else "utf-8"


def find_include(name: str, directories: list[Path]) -> Path | None:
    """The file that an #include means, even with Windows' backslashes or the wrong letter case."""
    relative = Path(name.replace("\\", "/"))
    for directory in directories:
        if os.path.isfile(directory / relative):
            return directory / relative
    for directory in directories:
        found = _find_ignoring_case(directory, relative)
        if found is not None and os.path.isfile(found):
            return found
    return None


def _find_ignoring_case(directory: Path, relative: Path) -> Path | None:
    for part in relative.parts:
        if not os.path.exists(directory / part):
            try:
                names = sorted(entry.name for entry in directory.iterdir())
            except OSError:
                return None
            part = next((name for name in names if name.casefold() == part.casefold()), part)
        directory /= part
    return directory
