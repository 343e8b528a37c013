"""Parses a `.ll` file that is laid out as LLVM prints it: one definition or instruction a line."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.errors import InputError, Location
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.model import Argument, Attributes, Body, Function, Module
from lanewise.frontend.llvm.text.instructions import BodyParser
from lanewise.frontend.llvm.text.metadata import Metadata
from lanewise.frontend.llvm.text.syntax import Parser, Symbols, spelling

_IGNORED = (";", "$", "source_filename", "module ", "uselistorder", "^")


def parse_module(text: str, path: str) -> Module:
    return _ModuleParser(text, path).parse()


class _ModuleParser:
    def __init__(self, text: str, path: str) -> None:
        self.lines = text.split("\n")
        self.module = Module(path)
        self.symbols = Symbols(path)
        self.metadata = Metadata(self.symbols)
        # Declarations wait for all types and attribute groups, and initialisers for all globals.
        self.work: list[tuple[Parser, Callable[[Parser], None]]] = []

    def parse(self) -> Module:
        index = 0
        while index < len(self.lines):
            index = self._scan(self.lines[index].strip(), index + 1)
        for parser, action in self.work:
            try:
                action(parser)
            except model.MALFORMED:
                raise InputError("this definition is malformed", parser.location) from None
        for name in model.NAMED_METADATA:
            self.module.named_metadata[name] = self.metadata.node(f"!{name}")
        return self.module

    def _scan(self, text: str, line: int) -> int:
        """File one top-level line, and give the index of the next."""
        name, _, definition = text.partition(" = ")
        if text.startswith("!"):
            self.metadata.lines[name] = definition, line
        elif text.startswith("%") and definition.startswith("type "):
            self.symbols.type_lines[name] = definition[5:], line
        elif text and not text.startswith(_IGNORED):
            return self._scan_definition(Parser(self.symbols, text, line))
        return line

    def _scan_definition(self, p: Parser) -> int:
        word, end = p.tokens[-1], p.line
        if word == "define":
            while end < len(self.lines) and self.lines[end].partition(";")[0].strip() != "}":
                end += 1
            if end == len(self.lines):
                raise InputError(
                    "this function has no closing '}' on a line of its own", p.location
                )
            self.work.append((p, partial(self._function, end=end)))
            return end + 1
        if word == "attributes":
            self.work.insert(0, (p, self._attribute_group))
        elif word == "declare":
            self.work.append((p, self._function))
        elif word == "target":
            self.work.append((p, self._target))
        elif word.startswith("@"):
            self.work.append((p, self._global))
        else:
            raise p.unexpected("a definition of LLVM IR", word)
        return end

    def _target(self, p: Parser) -> None:
        p.expect("target")
        is_triple = p.tokens.pop() == "triple"
        p.expect("=")
        if is_triple:
            self.module.triple = spelling(p.tokens.pop())
        else:
            self.module.layout = types.DataLayout(spelling(p.tokens.pop()))

    def _attribute_group(self, p: Parser) -> None:
        p.expect("attributes")
        group = self.symbols.attribute_groups[p.tokens.pop()] = {}
        p.expect("=")
        p.expect("{")
        while not p.accept("}"):
            p.attribute(group)

    def _global(self, p: Parser) -> None:
        name, space, words = p.tokens.pop(), 0, set()
        p.expect("=")
        while not p.at_type():
            space = p.address_space() or space
            words.add(p.tokens[-1])
            p.skip()
        contents = p.type()
        if "alias" in words:
            p.expect(",")
            type = p.type() if p.at_type() else types.pointer(0)
            alias = self.symbols.globals[name] = model.Expression("bitcast", type)
            self.work.append((p, lambda p: setattr(alias, "operands", [p.value(type)])))
            return
        constant = "constant" in words
        variable = model.GlobalVariable(types.pointer(space), spelling(name), contents, constant)
        self.symbols.globals[name] = variable
        self.work.append((p, partial(self._initializer, variable=variable)))

    def _initializer(self, p: Parser, variable: model.GlobalVariable) -> None:
        if p.tokens[-1] not in ("", ","):
            variable.initializer = p.value(variable.contents)
        while p.tokens[-1]:
            if p.tokens.pop() == "align":
                variable.align = p.integer()

    def _function(self, p: Parser, end: int = 0) -> None:
        attributes = p.attributes_before_type()
        result, name = p.type(), p.tokens.pop()
        if not name.startswith("@"):
            raise p.unexpected("the function's name", name)
        arguments: dict[str, Argument] = {}
        p.expect("(")
        listed = p.list_of(lambda: _parameter(p, arguments), ")")
        attachments = {}
        while p.tokens[-1] not in ("", "{"):
            if p.tokens[-1].startswith("!"):
                kind = p.tokens.pop()
                attachments[kind[1:]] = p.tokens.pop()
            else:
                p.attribute(attributes)
        signature = types.function(result, tuple(argument.type for argument in arguments.values()))
        is_kernel = "amdgpu_kernel" in attributes or "spir_kernel" in attributes
        function = Function(
            types.pointer(0), spelling(name), signature, is_kernel, attributes, listed
        )
        if end:
            function.read_body = partial(self._body, arguments, attachments, p.line, end)
        self.symbols.globals[name] = function
        self.module.functions.append(function)

    def _body(
        self, arguments: dict[str, Argument], attachments: dict[str, str], line: int, end: int
    ) -> Body:
        source = self.metadata.location(attachments.get("dbg", ""))
        parser = BodyParser(self.metadata, arguments)
        blocks = parser.parse(self.lines[line:end], line + 1, source)
        metadata = {kind: self.metadata.node(name) for kind, name in attachments.items()}
        location = source or Location(self.module.path, line)
        return Body(list(arguments.values()), blocks, metadata, location, parser.variables())


def _parameter(p: Parser, arguments: dict[str, Argument]) -> Attributes:
    if p.accept("..."):
        return {}
    type, attributes = p.type(), p.attributes_before_value()
    if p.tokens[-1].startswith("%"):
        name = p.tokens.pop()
    else:
        name = f"%{sum(name[1:].isdecimal() for name in arguments)}"
    arguments[name] = Argument(type, "" if name[1:].isdecimal() else spelling(name))
    return attributes
