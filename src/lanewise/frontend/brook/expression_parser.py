"""Parses Brook+'s types and expressions, and evaluates the constant ones."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from lanewise.errors import InputError, Location
from lanewise.frontend.brook.syntax import Expression
from lanewise.frontend.brook.tokens import Token
from lanewise.frontend.brook.types import Type, named_type
from lanewise.ir.integers import quotient, remainder

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS) for symbol in row.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,18}|0[0-7]{0,21})[uUlL]*")
_CONSTANT_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": remainder,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


def integer_of(text: str) -> int | None:
    match = _INTEGER.fullmatch(text)
    if not match:
        return None
    return int(match[1], 8 if match[1].isdigit() and match[1][0] == "0" else 0)


def constant_value(node: Expression) -> int:
    values = [constant_value(operand) for operand in node.operands]
    if node.form == "number" and (number := integer_of(node.text)) is not None:
        return number
    if node.form == "unary":
        return {"-": -values[0], "+": values[0], "~": ~values[0], "!": not values[0]}[node.text]
    if node.form == "binary" and node.text in _CONSTANT_OPERATORS:
        return int(_CONSTANT_OPERATORS[node.text](*values))
    raise InputError("this must be an integer constant", node.location)


class ExpressionParser:
    def __init__(self, tokens: list[Token], end: Location) -> None:
        self.tokens = [*tokens, Token("end", "the end of the file", end)]
        self.position = 0
        self.types: dict[str, Type] = {}

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, *texts: str) -> Token | None:
        return self.take() if self.peek().text in texts else None

    def expect(self, text: str) -> Token:
        if token := self.accept(text):
            return token
        raise self.unexpected(f"'{text}'")

    def name(self) -> Token:
        if self.peek().kind != "name":
            raise self.unexpected("a name")
        return self.take()

    def unexpected(self, wanted: str) -> InputError:
        token = self.peek()
        found = token.text if token.kind == "end" else f"'{token.text}'"
        return InputError(f"expected {wanted}, found {found}", token.location)

    def accept_type(self) -> Type | None:
        if sign := self.accept("unsigned", "signed"):
            has_base = named_type(self.peek().text) is not None
            base = self.take().text if has_base else "int"
            if type := named_type("u" * (sign.text == "unsigned") + base):
                return type
            raise InputError(f"there is no {sign.text} {base}", sign.location)
        tagged = self.peek().text == "struct"
        name = self.peek(tagged).text
        found = self.types.get(name) or named_type(name)
        self.position += (1 + tagged) * (found is not None)
        return found

    def expression(self) -> Expression:
        node = self.assignment()
        while comma := self.accept(","):
            node = Expression("binary", ",", (node, self.assignment()), comma.location)
        return node

    def assignment(self) -> Expression:
        node = self.binary()
        if mark := self.accept("?"):
            if_true = self.expression()
            self.expect(":")
            return Expression("choice", "?", (node, if_true, self.assignment()), mark.location)
        if mark := self.accept(*_ASSIGNMENTS):
            return Expression("assign", mark.text[:-1], (node, self.assignment()), mark.location)
        return node

    def binary(self, loosest: int = 0) -> Expression:
        node = self._unary()
        while (level := _PRECEDENCE.get(self.peek().text, -1)) >= loosest:
            mark = self.take()
            node = Expression("binary", mark.text, (node, self.binary(level + 1)), mark.location)
        return node

    def _unary(self) -> Expression:
        if mark := self.accept("-", "+", "!", "~", "++", "--"):
            form = "step" if len(mark.text) == 2 else "unary"
            return Expression(form, mark.text, (self._unary(),), mark.location)
        if mark := self.accept("indexof"):
            stream = self._primary()
            return self._postfix(Expression("call", mark.text, (stream,), mark.location))
        start = self.position
        if (mark := self.accept("(")) and (type := self.accept_type()) and self.accept(")"):
            return Expression("cast", "", (self._unary(),), mark.location, type)
        self.position = start
        return self._postfix(self._primary())

    def _postfix(self, node: Expression) -> Expression:
        while mark := self.accept(".", "[", "++", "--"):
            if mark.text == ".":
                node = Expression("member", self.name().text, (node,), mark.location)
            elif mark.text == "[":
                node = Expression("index", "", (node, self.expression()), mark.location)
                self.expect("]")
            else:
                node = Expression("step", f"post{mark.text}", (node,), mark.location)
        return node

    def _primary(self) -> Expression:
        token = self.peek()
        if self.accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if type := self.accept_type():
            self.expect("(")
            return Expression("cast", "", self.listed(")"), token.location, type)
        if token.kind not in ("number", "name"):
            raise self.unexpected("an expression")
        self.take()
        if token.kind == "name" and self.accept("("):
            return Expression("call", token.text, self.listed(")"), token.location)
        return Expression(token.kind, token.text, (), token.location)

    def listed(self, closer: str) -> tuple[Expression, ...]:
        items: list[Expression] = []
        while not self.accept(closer):
            if items:
                self.expect(",")
            items.append(self.assignment())
        return tuple(items)
