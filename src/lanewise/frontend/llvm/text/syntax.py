"""Tokens, types, attributes and constants: what every kind of line in a `.ll` file is made of."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import TypeVar

from lanewise.errors import InputError, Location, UnsupportedError
from lanewise.frontend.llvm import model, types
from lanewise.frontend.llvm.model import Attributes, Expression, Value
from lanewise.frontend.llvm.types import Kind, Type
from lanewise.ir import flags, floats

T = TypeVar("T")

_TOKEN = re.compile(r'\s*+([%@!$c]?"[^"]*"|[%@!#]?[-\w.$+\\]+|;.*|\S)', re.ASCII)
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_OPENING, _CLOSING = frozenset("([{<"), frozenset(")]}>")
_TYPE_SUFFIXES = frozenset({"*", "addrspace", "("})
_SIMPLE_TYPES = {
    **{type.name: type for type in (types.VOID, types.HALF, types.FLOAT, types.DOUBLE)},
    **{f"i{bits}": types.integer(bits) for bits in (1, 8, 16, 32, 64)},
    **{name: types.other(name) for name in ("label", "metadata", "token", "bfloat", "fp128")},
    "opaque": types.OPAQUE,
}
_TYPE_STARTS = frozenset({*_SIMPLE_TYPES, "ptr", "target", "[", "<", "{"})
CASTS = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
)
BINARY = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem"}
)
_VALUE_WORDS = frozenset(
    {"true", "false", "null", "none", "undef", "poison", "zeroinitializer", "splat", "asm"}
    | {"getelementptr", "icmp", "select", "blockaddress", *CASTS, *BINARY}
)
_FLAGS = {
    "nuw": flags.NO_UNSIGNED_WRAP,
    "nsw": flags.NO_SIGNED_WRAP,
    "nnan": flags.NO_NAN,
    "ninf": flags.NO_INF,
    "nsz": flags.NO_SIGNED_ZERO,
    "arcp": flags.RECIPROCAL,
    "contract": flags.CONTRACT,
    "reassoc": flags.REASSOCIATE,
    "afn": flags.APPROXIMATE | flags.FEW_ULP,
    "fast": flags.FAST_MATH,
    **dict.fromkeys(("exact", "disjoint", "nneg", "samesign", "nusw"), 0),
}


def unescape(quoted: str) -> bytes:
    """The bytes between a token's quotes."""
    text = quoted[quoted.index('"') + 1 : -1].encode(errors="surrogateescape")
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text)


def spelling(token: str) -> str:
    """A name without its sigil, or a string without its quotes."""
    return unescape(token).decode(errors="replace") if token.endswith('"') else token[1:]


class Symbols:
    """What the lines of one file share."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.globals: dict[str, Value] = {}
        self.type_lines: dict[str, tuple[str, int]] = {}
        self.named_types: dict[str, Type] = {}
        self.attribute_groups: dict[str, Attributes] = {}


class Parser:
    """Takes one line apart. Its tokens are kept in reverse, so the next is `tokens[-1]`."""

    def __init__(self, symbols: Symbols, text: str = "", line: int = 0) -> None:
        self.symbols = symbols
        self.start(text, line)

    def start(self, text: str, line: int) -> None:
        tokens = _TOKEN.findall(text)
        if tokens and tokens[-1][0] == ";":
            tokens.pop()
        tokens.append("")
        tokens.reverse()
        self.tokens: list[str] = tokens
        self.line = line

    @property
    def location(self) -> Location:
        return Location(self.symbols.path, self.line)

    def unexpected(self, wanted: str, found: str) -> InputError:
        found = f"'{found}'" if found else "the end of the line"
        return InputError(f"expected {wanted}, but found {found}", self.location)

    def accept(self, token: str) -> bool:
        if self.tokens[-1] != token:
            return False
        self.tokens.pop()
        return True

    def expect(self, token: str) -> None:
        found = self.tokens.pop()
        if found != token:
            raise self.unexpected(f"'{token}'", found)

    def integer(self) -> int:
        token = self.tokens.pop()
        if not token.isdecimal():
            raise self.unexpected("a number", token)
        return int(token)

    def list_of(self, item: Callable[[], T], closing: str) -> list[T]:
        items: list[T] = []
        while not self.accept(closing):
            if items:
                self.expect(",")
            items.append(item())
        return items

    def skip(self) -> None:
        """Pass over a token, or over a bracket and all that it holds."""
        depth = 0
        while True:
            token = self.tokens.pop()
            if not token:
                raise self.unexpected("a closing bracket" if depth else "more", token)
            depth += (token in _OPENING) - (token in _CLOSING)
            if depth <= 0:
                return

    def flags(self) -> int:
        found = 0
        while self.tokens[-1] in _FLAGS:
            found |= _FLAGS[self.tokens.pop()]
        return found

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        space = self.integer()
        self.expect(")")
        return space

    def at_type(self) -> bool:
        token = self.tokens[-1]
        return (
            token in _TYPE_STARTS or token[:1] == "%" or (token[:1] == "i" and token[1:].isdigit())
        )

    def type(self) -> Type:
        token = self.tokens.pop()
        type = _SIMPLE_TYPES.get(token) or self._compound_type(token)
        while self.tokens[-1] in _TYPE_SUFFIXES:
            if self.accept("("):
                parameters = self.list_of(lambda: None if self.accept("...") else self.type(), ")")
                type = types.function(type, tuple(filter(None, parameters)))
            else:
                type = types.pointer(self.address_space())
                self.expect("*")
        return type

    def spelled(self, text: str) -> Type:
        """The type that all of `text` spells."""
        known = self.symbols.named_types
        if text not in known:
            parser = Parser(self.symbols, text, self.line)
            known[text] = parser.type()
            parser.expect("")
        return known[text]

    def _compound_type(self, token: str) -> Type:
        if token == "ptr":
            return types.pointer(self.address_space())
        if token.startswith("%"):
            return self.symbols.named_types.get(token) or self._named_type(token)
        if token == "{":
            return types.struct(tuple(self.list_of(self.type, "}")), False)
        if token == "<" and self.accept("{"):
            members = self.list_of(self.type, "}")
            self.expect(">")
            return types.struct(tuple(members), True)
        if token in ("<", "["):
            count = self.integer()
            self.expect("x")
            element = self.type()
            self.expect(">" if token == "<" else "]")
            return (types.vector if token == "<" else types.array)(element, count)
        if token == "target":
            self.skip()
            return types.TARGET
        if token.startswith("i") and token[1:].isdecimal():
            return types.integer(int(token[1:]))
        raise self.unexpected("a type", token)

    def _named_type(self, name: str) -> Type:
        symbols = self.symbols
        if name not in symbols.type_lines:
            raise InputError(f"the type {name} is not defined", self.location)
        symbols.named_types[name] = types.OPAQUE  # A struct can hold itself only by a pointer.
        symbols.named_types[name] = Parser(symbols, *symbols.type_lines[name]).type()
        return symbols.named_types[name]

    def attribute(self, found: Attributes) -> None:
        token = self.tokens.pop()
        if token.startswith("#"):
            found.update(self.symbols.attribute_groups.get(token, {}))
        elif token.startswith('"'):
            found[spelling(token)] = spelling(self.tokens.pop()) if self.accept("=") else ""
        elif token == "align" and self.tokens[-1].isdecimal():
            found[token] = self.integer()
        elif token in ("byval", "byref") and self.accept("("):
            found[token] = self.type()
            self.expect(")")
        elif not token:
            raise self.unexpected("more", token)
        else:
            found[token] = True
            if self.tokens[-1] == "(":
                self.skip()

    def attributes_before_type(self) -> Attributes:
        found: Attributes = {}
        while not self.at_type():
            self.attribute(found)
        return found

    def attributes_before_value(self) -> Attributes:
        found: Attributes = {}
        while True:
            token = self.tokens[-1]
            is_word = token[:1].isalpha() and token not in _VALUE_WORDS and token[-1] != '"'
            if not is_word and token[:1] != '"':
                return found
            self.attribute(found)

    def typed_value(self) -> Value:
        return self.value(self.type())

    def local(self, name: str, type: Type) -> Value:
        raise self.unexpected("a constant", name)

    def value(self, type: Type) -> Value:
        token = self.tokens.pop()
        sigil = token[:1]
        if sigil == "%":
            return self.local(token, type)
        if sigil == "@":
            if token not in self.symbols.globals:
                raise InputError(f"{token} is not declared", self.location)
            return self.symbols.globals[token]
        if sigil.isdigit() or sigil in ("-", "+"):
            return self._number(token, type)
        if token in ("undef", "poison"):
            return model.Undefined(type)
        if token in ("zeroinitializer", "null", "none", "false"):
            return model.zero(type)
        if token == "true":
            return model.Number(type, 1)
        if token in _OPENING:
            return self._aggregate(token, type)
        if token.startswith('c"'):
            return model.Data(type, unescape(token))
        return self._expression(token, type)

    def _number(self, token: str, type: Type) -> Value:
        try:
            if type.kind is Kind.INTEGER:
                return model.Number(type, int(token) & (1 << type.bits) - 1)
            if type.kind is Kind.OTHER:
                return model.Undefined(type)  # The type is refused where it is used.
            if token.startswith("0xH"):
                return model.Number(type, int(token[3:], 16))
            if not token.startswith("0x"):
                return model.Number(type, floats.to_bits(float(token), type.bits))
            return model.Number(type, _narrow(int(token, 16), type.bits))
        except (ValueError, KeyError, OverflowError, struct.error):
            raise self.unexpected(f"a value of type {type}", token) from None

    def _aggregate(self, opening: str, type: Type) -> Value:
        packed = opening == "<" and type.kind is Kind.STRUCT and self.accept("{")
        closing = "}" if packed else {"[": "]", "{": "}", "<": ">", "(": ")"}[opening]
        elements = self.list_of(self.typed_value, closing)
        if packed:
            self.expect(">")
        if len(elements) != type.count or any(
            element.type is not type.member(index) for index, element in enumerate(elements)
        ):
            raise InputError(f"these elements do not make {type}", self.location)
        return model.Aggregate(type, elements)

    def _expression(self, opcode: str, type: Type) -> Value:
        if opcode == "asm":
            while not self.tokens[-1].startswith('"'):
                self.skip()
            text = spelling(self.tokens.pop())
            self.expect(",")
            self.skip()
            return model.InlineAssembly(type, text)
        if opcode == "blockaddress":
            raise UnsupportedError("the address of a label is not supported", self.location)
        if opcode not in _VALUE_WORDS:
            raise self.unexpected("a value", opcode)
        self.accept("inbounds")
        self.flags()
        detail: object = self.tokens.pop() if opcode == "icmp" else None
        self.expect("(")
        if opcode in CASTS:
            operand = self.typed_value()
            self.expect("to")
            type = self.type()
            self.expect(")")
            return Expression(opcode, type, [operand])
        if opcode == "getelementptr":
            detail = model.Indexing(self.type(), False)
            self.expect(",")
        operands = self.list_of(self.typed_value, ")")
        if opcode == "splat":
            return model.Aggregate(type, operands * type.count)
        return Expression(opcode, type, operands, detail)


def _narrow(double: int, width: int) -> int:
    """The text form writes a float as the double of the same value, NaN payloads included."""
    if double & floats.infinity(64) != floats.infinity(64):
        return floats.to_bits(floats.to_float(double, 64), width)
    payload = (double & (1 << 52) - 1) >> 52 - floats.MANTISSA_BITS[width]
    return double >> 63 << width - 1 | floats.infinity(width) | payload
