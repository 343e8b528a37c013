"""Reads a `.br` file."""

from __future__ import annotations

from lanewise.frontend.brook.entry import Entry, is_entry
from lanewise.frontend.brook.expression_parser import ExpressionParser, constant_value
from lanewise.frontend.brook.parser import Parser
from lanewise.frontend.brook.tokens import Token, tokenize
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source, Unit
from lanewise.ir.nodes import Module


def read(source: Source, options: SourceOptions) -> Unit:
    return _BrookUnit(source, options)


def _condition(tokens: list[Token]) -> int:
    return constant_value(ExpressionParser(tokens, tokens[-1].location).expression())


class _BrookUnit:
    def __init__(self, source: Source, options: SourceOptions) -> None:
        tokens = tokenize(source, options, _condition)
        end = tokens[-1].location if tokens else source.location
        self._kernels = Parser(tokens, end).kernels()

    def entry_points(self) -> list[EntryPoint]:
        return [EntryPoint(name) for name, kernel in self._kernels.items() if is_entry(kernel)]

    def translate(self, entry: EntryPoint) -> Module:
        return Entry(self._kernels[entry.name], self._kernels).translate()
