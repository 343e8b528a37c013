"""Finds the kernels and structs in a Brook+ file, and parses them."""

from __future__ import annotations

from dataclasses import replace

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.brook.expression_parser import ExpressionParser, constant_value
from lanewise.frontend.brook.syntax import Declaration, Expression, Kernel, Statement
from lanewise.frontend.brook.types import Struct, Type, components

_QUALIFIERS = ("const", "out", "reduce", "shared", "auto", "register")
_FORBIDDEN = ("goto", "static", "volatile", "extern", "switch", "iter", "vout")
_MOST_COMPONENTS = 256  # In a struct.


class Parser(ExpressionParser):
    def kernels(self) -> dict[str, Kernel]:
        found: dict[str, Kernel] = {}
        while self.peek().kind != "end":
            start = self.position
            if self._starts_kernel():
                kernel = self._kernel()
                if kernel and found.setdefault(kernel.name, kernel) is not kernel:
                    raise InputError(f"'{kernel.name}' is defined twice", kernel.location)
            elif not self._accept_type_definition():
                self.position = start
                self._pass_over_host_code()
        return found

    def _starts_kernel(self) -> bool:
        first, second = self.peek().text, self.peek(1).text
        marked = not {first, second}.isdisjoint(("kernel", "reduce"))
        return (first, second) == ("Attribute", "[") or (marked and self.peek(2).kind == "name")

    def _pass_over_host_code(self) -> None:
        """Up to the end of one declaration or function."""
        depth = 0
        while (token := self.take()).kind != "end":
            depth += (token.text == "{") - (token.text == "}")
            if depth <= 0 and token.text in (";", "}"):
                return

    def _accept_type_definition(self) -> bool:
        """A type that kernels could not use, such as one with pointers, is the host's."""
        try:
            is_alias = self.accept("typedef")
            has_body = self.peek().text == "struct" and "{" in (
                self.peek(1).text,
                self.peek(2).text,
            )
            type = self._struct() if has_body else self.accept_type()
            if type and is_alias:
                self.types[self.name().text] = type
            return bool(type and (is_alias or has_body) and self.expect(";"))
        except InputError:
            return False

    def _struct(self) -> Struct:
        start = self.expect("struct")
        tag = "struct" if self.peek().text == "{" else self.name().text
        self.expect("{")
        members = list(self._declarations())
        while not self.accept("}"):
            members += self._declarations()
        struct = Struct(tag, tuple((member.name, member.type) for member in members))
        is_plain = not any(member.extents or member.is_stream for member in members)
        if not is_plain or len(components(struct)) > _MOST_COMPONENTS:
            raise UnsupportedError(
                "a struct can hold only a few numbers and vectors", start.location
            )
        self.types[tag] = struct
        return struct

    def _kernel(self) -> Kernel | None:
        """None for a prototype."""
        group_size = self._group_size() if self.accept("Attribute") else None
        mark = self.accept("kernel", "reduce")
        result = None if self.accept("void") else self._type()
        mark = mark or self.take()
        name = self.name()
        self.expect("(")
        parameters: list[Declaration] = []
        while not self.accept(")"):
            if parameters:
                self.expect(",")
            if not self.accept("void"):
                parameters.append(self._declarator(self._qualifiers(), self._type()))
        if self.accept(";"):
            return None
        if self.peek().text != "{":
            raise self.unexpected("'{'")
        body, reduces = self._statement(), mark.text == "reduce"
        return Kernel(name.text, name.location, result, (*parameters,), body, reduces, group_size)

    def _group_size(self) -> int:
        for text in ("[", "GroupSize", "("):
            start = self.expect(text)
        sizes = [constant_value(size) for size in self.listed(")")]
        self.expect("]")
        if not sizes or sizes[0] < 1 or any(size != 1 for size in sizes[1:]):
            raise UnsupportedError("a group's size must be (N, 1, 1)", start.location)
        return sizes[0]

    def _type(self) -> Type:
        self._refuse_forbidden()
        if type := self.accept_type():
            return type
        raise self.unexpected("a type")

    def _refuse_forbidden(self) -> None:
        if word := self.accept(*_FORBIDDEN):
            raise UnsupportedError(f"a kernel cannot use '{word.text}'", word.location)

    def _qualifiers(self) -> frozenset[str]:
        found = set()
        while word := self.accept(*_QUALIFIERS):
            found.add(word.text)
        return frozenset(found)

    def _declarator(self, qualifiers: frozenset[str], type: Type) -> Declaration:
        if star := self.accept("*"):
            raise UnsupportedError("a kernel cannot use pointers", star.location)
        name = self.name()
        if is_stream := bool(self.accept("<")):
            # The bound array decides a stream's size, whatever is declared.
            while not self.accept(">"):
                if self.take().kind == "end":
                    raise self.unexpected("'>'")
        extents: list[int | None] = []
        while self.accept("["):
            extents.append(None if self.peek().text == "]" else constant_value(self.binary()))
            self.expect("]")
        if any(extent is not None and extent < 1 for extent in extents):
            raise InputError(f"'{name.text}' must have a positive size", name.location)
        if (extents and is_stream) or len(extents) > 3:
            problem = "a stream of arrays" if is_stream else "an array of over three dimensions"
            raise UnsupportedError(f"'{name.text}' is {problem}", name.location)
        return Declaration(name.text, type, name.location, qualifiers, is_stream, tuple(extents))

    def _declarations(self) -> tuple[Declaration, ...]:
        qualifiers, type = self._qualifiers(), self._type()
        found: list[Declaration] = []
        while not found or self.accept(","):
            declaration = self._declarator(qualifiers, type)
            if mark := self.accept("="):
                if self.accept("{"):
                    initial = Expression("cast", "", self.listed("}"), mark.location, type)
                else:
                    initial = self.assignment()
                declaration = replace(declaration, initial=initial)
            found.append(declaration)
        self.expect(";")
        return tuple(found)

    def _starts_declaration(self) -> bool:
        start = self.position
        found = self._qualifiers() or (self.accept_type() and self.peek().text != "(")
        self.position = start
        return bool(found)

    def _statement(self) -> Statement:
        self._refuse_forbidden()
        at = self.peek().location
        if self.accept("{"):
            body = []
            while not self.accept("}"):
                body.append(self._statement())
            return Statement("block", at, body=tuple(body))
        if self._starts_declaration():
            return Statement("declare", at, declarations=self._declarations())
        if self.accept("if"):
            condition, arms = self._condition(), [self._statement()]
            arms += [self._statement()] if self.accept("else") else []
            return Statement("if", at, (condition,), tuple(arms))
        if self.accept("while"):
            return Statement("while", at, (self._condition(),), (self._statement(),))
        if self.accept("do"):
            inside = self._statement()
            self.expect("while")
            loop = Statement("do", at, (self._condition(),), (inside,))
            self.expect(";")
            return loop
        if self.accept("for"):
            self.expect("(")
            start = self._statement()
            test = self._until(";") or (Expression("number", "1", (), at),)
            loop = Statement("while", at, test + self._until(")"), (self._statement(),))
            return Statement("block", at, body=(start, loop))
        word = self.accept("break", "continue", "return")
        return Statement(word.text if word else "evaluate", at, self._until(";"))

    def _condition(self) -> Expression:
        self.expect("(")
        condition = self.expression()
        self.expect(")")
        return condition

    def _until(self, closer: str) -> tuple[Expression, ...]:
        found = () if self.peek().text == closer else (self.expression(),)
        self.expect(closer)
        return found
