"""The numbered metadata of a `.ll` file, parsed when something asks for it."""

from __future__ import annotations

import re
from typing import Any

from lanewise.errors import InputError, Location
from lanewise.frontend.llvm.model import MALFORMED, Node
from lanewise.frontend.llvm.text.syntax import Parser, Symbols, spelling

_POSITION = re.compile(r"line: ([1-9]\d*)(?:, column: (\d+))?(?:, scope: (!\d+))?")
_FILE = re.compile(r"file: (!\d+)")
_NAME = re.compile(r'name: ("[^"]*")')
_FILE_NAME = re.compile(r'filename: ("[^"]*")')


class Metadata:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.lines: dict[str, tuple[str, int]] = {}
        self._nodes: dict[str, Node] = {}
        self._locations: dict[str, Location | None] = {}
        self._files: dict[str, str] = {}

    def node(self, name: str) -> Node:
        """The operands of a tuple. Debug information, and what is not defined, has none."""
        if name not in self._nodes:
            node = self._nodes[name] = []
            text, line = self.lines.get(name, ("", 0))
            text = text.removeprefix("distinct ")
            if text.startswith("!{"):
                parser = Parser(self.symbols, text[2:], line)
                try:
                    node += parser.list_of(lambda: self.operand(parser), "}")
                except MALFORMED:
                    raise InputError("this metadata is malformed", parser.location) from None
        return self._nodes[name]

    def operand(self, parser: Parser) -> Any:
        if parser.accept("null"):
            return None
        if not parser.tokens[-1].startswith("!"):
            return parser.typed_value()
        token = parser.tokens.pop()
        if token.endswith('"'):
            return spelling(token)
        if token == "!":
            parser.expect("{")
            return parser.list_of(lambda: self.operand(parser), "}")
        if parser.tokens[-1] == "(":
            parser.skip()
        return self.node(token)

    def location(self, name: str) -> Location | None:
        """Where a DILocation or a DISubprogram points."""
        if name not in self._locations:
            found = None
            if position := _POSITION.search(self._text(name)):
                line, column, scope = position.groups()
                found = Location(self._file(scope or name), int(line), int(column or 0))
            self._locations[name] = found
        return self._locations[name]

    def variable_name(self, name: str) -> str:
        found = _NAME.search(self._text(name))
        return spelling(found[1]) if found else ""

    def _text(self, name: str) -> str:
        return self.lines.get(name, ("", 0))[0]

    def _file(self, scope: str) -> str:
        if scope not in self._files:
            file = _FILE.search(self._text(scope))
            name = _FILE_NAME.search(self._text(file[1])) if file else None
            self._files[scope] = spelling(name[1]) if name else self.symbols.path
        return self._files[scope]
