"""Turns a source in any supported language into IR.

A `Path` names a file, and a `str` or `bytes` is the source itself. To translate several entry
points of one source, use `open_source`, so that the outside compiler runs only once.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend import languages
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source, Unit
from lanewise.ir.nodes import Module

__all__ = ["EntryPoint", "OpenSource", "SourceOptions", "entry_points", "open_source", "translate"]

SUPPORTED_STAGES = ("compute", "vertex", "fragment")
_STAGE_ALIASES = {"cs": "compute", "vs": "vertex", "ps": "fragment", "pixel": "fragment"}


@dataclass(frozen=True, slots=True)
class OpenSource:
    source: Source
    options: SourceOptions
    unit: Unit

    def entry_points(self) -> list[EntryPoint]:
        """Those that have the entry name and the stage in the options, where these are given."""
        with _bounded_nesting(self.source):
            found = self.unit.entry_points()
        name, stage = self.options.entry, self.options.stage
        chosen = [e for e in found if name in (None, e.name) and stage in (None, e.stage)]
        if not chosen and (name or stage):
            wanted = " ".join(filter(None, [stage, "entry point", name and f"'{name}'"]))
            others = f"; it has {_listed(found)}" if found else ""
            raise InputError(f"there is no {wanted}{others}", self.source.location)
        return chosen

    def translate(self, entry: EntryPoint | None = None) -> Module:
        """Translate `entry`, or else the only candidate."""
        entry = entry or self._only_entry()
        if entry.stage not in SUPPORTED_STAGES:
            raise UnsupportedError(
                f"'{entry.name}' is a {entry.stage} shader; only compute, vertex and fragment "
                "shaders are supported",
                self.source.location,
            )
        with _bounded_nesting(self.source):
            return self.unit.translate(entry)

    def _only_entry(self) -> EntryPoint:
        candidates = self.entry_points()
        if not candidates:
            raise InputError("there is no entry point", self.source.location)
        if len(candidates) > 1:
            raise InputError(
                f"there are several entry points; choose one of {_listed(candidates)}",
                self.source.location,
            )
        return candidates[0]


def open_source(source: Path | str | bytes, options: SourceOptions | None = None) -> OpenSource:
    options = options or SourceOptions()
    if options.stage:
        options = replace(options, stage=_stage_named(options.stage))
    loaded = Source.of(source)
    with _bounded_nesting(loaded):
        return OpenSource(loaded, options, languages.read(loaded, options))


def entry_points(
    source: Path | str | bytes, options: SourceOptions | None = None
) -> list[EntryPoint]:
    return open_source(source, options).entry_points()


def translate(source: Path | str | bytes, options: SourceOptions | None = None) -> Module:
    return open_source(source, options).translate()


@contextmanager
def _bounded_nesting(source: Source) -> Iterator[None]:
    """The readers recurse over types, constants and expressions, as deep as Python lets them."""
    try:
        yield
    except RecursionError:
        problem = "a type or an expression is nested too deeply, or contains itself"
        raise UnsupportedError(problem, source.location) from None


def _stage_named(name: str) -> str:
    name = name.lower()
    stages = languages.STAGE_EXTENSIONS
    stage = _STAGE_ALIASES.get(name) or stages.get(f".{name}", name)
    if stage not in stages.values():
        raise InputError(f"unknown stage '{name}'; the stages are {', '.join(stages.values())}")
    return stage


def _listed(entries: list[EntryPoint]) -> str:
    return ", ".join(
        entry.name if entry.stage == "compute" else f"{entry.name} ({entry.stage})"
        for entry in entries
    )
