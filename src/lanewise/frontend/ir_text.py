"""Reads Lanewise's own IR, as `compile --emit ir` writes it."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.analysis.verify import verify_module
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
        verify_module(module, InputError)
        return module


def read(source: Source, options: SourceOptions) -> IrUnit:
    return IrUnit(source)
