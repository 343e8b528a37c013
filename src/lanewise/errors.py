"""Every failure that Lanewise reports, and the source position that most of them carry."""

from __future__ import annotations

from typing import NamedTuple


class Location(NamedTuple):
    """A place in the user's source. Line and column count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join([self.file, *(str(part) for part in (self.line, self.column) if part)])


class Error(Exception):
    """The base of every Lanewise failure."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class InputError(Error):
    """A file, option or target name is wrong."""


class UnsupportedError(InputError):
    """The input is valid, but uses something that Lanewise or the chosen GPU cannot do."""


class ToolError(Error):
    """An outside front end is missing, crashed or hung."""


class BindingError(Error):
    """What was given to `run` does not fit the shader."""


class ExecutionError(Error):
    """The emulator stopped the shader because one of its checks failed."""


class InternalError(Error):
    """A bug in Lanewise."""


class PassError(InternalError):
    """A bug in a pass, which the front end's IR is enough to reproduce."""
