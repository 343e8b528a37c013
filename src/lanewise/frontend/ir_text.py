"""Reads Lanewise's own IR, as `compile --emit ir` writes it."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.analysis.verify_input import verify_input
from lanewise.errors import InputError
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source
from lanewise.ir.nodes import Module
from lanewise.ir.text import parse_module


@dataclass(frozen=True, slots=True)
class IrUnit:
    source: Source

    def entry_points(self) -> list[EntryPoint]:
        interface = self._parse().interface
        return [EntryPoint(interface.entry, interface.stage)]

    def translate(self, entry: EntryPoint) -> Module:
        return self._parse()

    def _parse(self) -> Module:
        module = parse_module(self.source.text, self.source.name, locate=True)
        try:
            verify_input(module)
        except InputError as error:
            error.location = error.location or self.source.location
            raise
        return module


def read(source: Source, options: SourceOptions) -> IrUnit:
    return IrUnit(source)
