"""The text behind source locations, for whatever quotes it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from lanewise.errors import InputError, Location
from lanewise.frontend.languages import language_of_path, readable_text
from lanewise.frontend.source import Source

_HEADER_SUFFIXES = (".h", ".hpp", ".inc", ".inl", ".hlsli", ".fxh", ".ush", ".cginc", ".glslh")
_OTHER_SUFFIXES = (".c", ".cpp", ".cu", ".hip")  # What else LLVM builds code objects from.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")


class Sources:
    """A binary can name any file as its source, so only those named like sources are read."""

    def __init__(self, main: Source | None = None) -> None:
        self._main = main
        self._files: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        """Empty if the file cannot be had."""
        if file not in self._files:
            text = self._read(file).removesuffix("\n")
            lines = text.split("\n") if text else []
            self._files[file] = [_UNPRINTABLE.sub(" ", line) for line in lines]
        return self._files[file]

    def text(self, location: Location) -> str:
        lines = self.lines(location.file)
        return lines[location.line - 1].strip() if 0 < location.line <= len(lines) else ""

    def quote(self, location: Location) -> str:
        return f"{short_name(location)}  {self.text(location)}".rstrip()

    def _read(self, file: str) -> str:
        if self._main and file == self._main.name:
            return readable_text(self._main)
        path = Path(file)
        is_source = language_of_path(path) or path.suffix in _HEADER_SUFFIXES + _OTHER_SUFFIXES
        try:
            return readable_text(Source.of(path)) if is_source and os.path.isfile(path) else ""
        except InputError:
            return ""


def line_of(location: Location | None) -> Location | None:
    """The location without its column, or None if it has no line."""
    if location is None or not location.line:
        return None
    return Location(location.file, location.line) if location.column else location


def short_name(location: Location) -> str:
    return _UNPRINTABLE.sub(" ", f"{os.path.basename(location.file)}:{location.line}")
