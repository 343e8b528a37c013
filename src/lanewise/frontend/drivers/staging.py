"""Copies a source and its includes into a scratch folder, in the one form that all tools accept.

The copies are UTF-8 with plain newlines, and each #include names a copy. So encodings,
backslashes and letter case are dealt with here, once. Line numbers do not change.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from lanewise.errors import InputError, Location, ToolError
from lanewise.frontend.languages import without_comments
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source, decode, find_include, read_file
from lanewise.frontend.spirv.binary import rewrite_strings
from lanewise.frontend.spirv.unit import SpirvUnit

NAME_PREFIX = "lanewise_name_"  # For a name of the user's that the compiler would not accept.

_FUNCTION_END = b"\x38\x00\x01\x00"
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)
_COPY_NAME = re.compile(r"[^\s'\"]*\b(staged\d+_\w*\.\w+)")


@dataclass(slots=True)
class Staging:
    """By the name of each copy, its text and the user's name for it. The source is the first."""

    search_path: list[str]  # Absolute. For imports, and includes that a macro names.
    texts: dict[str, str] = field(default_factory=dict)
    originals: dict[str, str] = field(default_factory=dict)

    @property
    def main(self) -> str:
        return next(iter(self.originals))

    @property
    def code(self) -> str:
        """All the text, less its comments, to be searched for what the compilers do not tell."""
        return "\n".join(map(without_comments, self.texts.values()))

    def restore_names(self, text: str) -> str:
        text = text.replace(NAME_PREFIX, "")
        return _COPY_NAME.sub(lambda found: self.originals.get(found[1], found[0]), text)

    def unit(self, source: Source, code: bytes, options: SourceOptions) -> SpirvUnit:
        """A compiler's output, with the user's names for the files."""
        return SpirvUnit(source, rewrite_strings(code, self.restore_names), options, trusted=True)

    def error(self, message: str, file: str, line: str = "", column: str = "") -> InputError:
        location = Location(self.restore_names(file), int(line or 0), int(column or 0))
        return InputError(self.restore_names(message), location)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        try:
            with TemporaryDirectory(prefix="lanewise-") as name:
                for copy, text in self.texts.items():
                    Path(name, copy).write_text(text + "\n", encoding="utf-8", newline="\n")
                yield Path(name)
        except OSError as error:
            raise ToolError(f"cannot use a temporary folder: {error.strerror}") from None


def read_output(folder: Path, tool: str, location: Location) -> bytes:
    """The compilers report success even when a full disk has cut their output short."""
    code = (folder / "out.spv").read_bytes()
    if not code.endswith(_FUNCTION_END):
        raise ToolError(f"{tool}'s output is cut short; is the temporary folder full?", location)
    return code


def stage(source: Source, options: SourceOptions, extension: str) -> Staging:
    include_dirs = [Path(directory) for directory in options.include_dirs]
    staging = Staging([str(path.absolute()) for path in (source.directory, *include_dirs)])
    copies: dict[Path, str] = {}
    pending: list[tuple[str, str, Path]] = []

    def enlist(name: str, path: Path | None) -> str:
        stem = re.sub(r"\W", "_", PurePath(name).stem, flags=re.ASCII)[:40]
        copy = f"staged{len(staging.originals)}_{stem}{extension}"
        text = decode(read_file(path)) if staging.originals and path else source.text
        staging.originals[copy] = name
        pending.append((copy, text, path.parent if path else Path()))
        if path:
            copies[path.resolve()] = copy
        return copy

    def redirect(found: re.Match[str]) -> str:
        path = find_include(found[2] or found[3], [directory, *include_dirs, source.directory])
        if path is None:
            return found[0]  # The compiler reports it, unless an #if leaves it out.
        return f'{found[1]}"{copies.get(path.resolve()) or enlist(os.path.normpath(path), path)}"'

    enlist(source.name, source.path)
    while pending:
        copy, text, directory = pending.pop()
        staging.texts[copy] = _INCLUDE.sub(redirect, text)
    return staging
