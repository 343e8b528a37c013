"""Reads the text form. It checks the syntax and the names; the verifier checks the rest."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from lanewise.errors import InputError, Location
from lanewise.interface import Binding, Interface
from lanewise.ir import floats, ops, types
from lanewise.ir.attributes import Variable
from lanewise.ir.edges import add_edge
from lanewise.ir.flags import FLAG_NAMES
from lanewise.ir.nodes import (
    Block,
    Function,
    Inst,
    LoopHint,
    Module,
    Value,
    const,
    float_const,
    undef,
)
from lanewise.ir.order import block_order
from lanewise.ir.remarks import Remark
from lanewise.ir.signatures import (
    ATTRIBUTE_TYPES,
    argument_letter,
    implied_argument_type,
    implied_result_type,
)
from lanewise.ir.text.records import parse_attribute, parse_fields
from lanewise.ir.text.tokens import HEADER, MAGIC, VERSION, Line, Token
from lanewise.ir.types import B1, B32, VOID, Type

Thing = TypeVar("Thing")

_TYPES = {type.name: type for type in (VOID, *types.BY_WIDTH.values(), *types.HANDLES)}
_VECTOR = re.compile(r"(\w+?)(?:x([1-9]\d{0,2}))?")
_FLAGS = {name: flag for flag, name in FLAG_NAMES.items()}
_LITERAL_WORDS = ("true", "false", "undef", "inf", "nan")
_TARGET_COUNTS = {ops.JUMP: 1, ops.BRANCH: 2}


def parse_module(text: str, name: str = "<ir>", locate: bool = False) -> Module:
    """With `locate`, an instruction with no source position gets its position in the text."""
    numbered = (Line(line, name, number) for number, line in enumerate(text.split("\n"), 1))
    lines = [line for line in numbered if not line.done]
    if not lines or not lines[0].accept(MAGIC):
        where = lines[0].peek().location if lines else Location(name)
        raise InputError(f"IR text must start with '{HEADER}'", where)
    version = lines[0].peek()
    if not 1 <= lines[0].integer() <= VERSION:
        version.fail(f"this Lanewise reads IR up to version {VERSION}, not {version.text}")
    lines[0].finish()
    reader = _ModuleReader(locate)
    for line in lines[1:]:
        reader.read(line)
    if not reader.bodies:
        version.fail("the module has no function")
    for body in reader.bodies:
        body.build()
    reader.module.interface.entry = reader.module.interface.entry or reader.module.entry.name
    return reader.module


def _define(table: dict[str, Thing], token: Token, thing: Thing) -> Thing:
    if token.text in table:
        token.fail(f"{token.text} is defined twice")
    table[token.text] = thing
    return thing


def _find(table: dict[str, Thing], token: Token, what: str) -> Thing:
    if token.text not in table:
        token.fail(f"unknown {what} '{token.text}'")
    return table[token.text]


def _type(line: Line) -> Type:
    if line.peek().text == "(":
        return types.tuple_of(*_type_list(line))
    token = line.take("a type", "word")
    match = _VECTOR.fullmatch(token.text)
    if not match or match[1] not in _TYPES:
        token.fail(f"unknown type '{token.text}'")
    return types.vector_of(_TYPES[match[1]], int(match[2] or 1))


def _type_list(line: Line) -> list[Type]:
    line.require("(")
    members = []
    while not line.accept(")"):
        members.append(_type(line))
        line.accept(",")
    return members


def _label(line: Line) -> Token:
    return line.take("a label", "word", "number")


def _literal(token: Token, type: Type, as_float: bool) -> Value:
    if token.text == "undef":
        return undef(type)
    if token.text in ("true", "false"):
        return const(B1, token.text == "true")
    is_hex = "x" in token.text
    if not is_hex and (as_float or not token.text.lstrip("-").isdigit()):
        if type.bits not in floats.MANTISSA_BITS:
            token.fail(f"{type} cannot hold the float {token.text}")
        return float_const(type, float(token.text))
    if len(token.text) > 100:
        token.fail("this number has too many digits")
    value = int(token.text, 16 if is_hex else 10)
    if not type.bits or not -1 << type.bits - 1 <= value <= type.mask:
        token.fail(f"{type} cannot hold {token.text}")
    return const(type, value)


class _Argument(NamedTuple):
    token: Token
    type: Type | None
    pred: Token | None  # Of a phi.


@dataclass(slots=True)
class _Draft:
    """An instruction whose names are not resolved yet."""

    start: Token
    declared: Type | None
    arguments: list[_Argument] = field(default_factory=list)
    targets: list[Token] = field(default_factory=list)


class _ModuleReader:
    def __init__(self, locate: bool) -> None:
        self.locate = locate
        self.module = Module(Interface(""))
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        self.bodies: list[_FunctionReader] = []

    def read(self, line: Line) -> None:
        if line.peek(1).text != ":" and line.accept("function"):
            self.bodies.append(_FunctionReader(self, line))
        elif self.bodies:
            self.bodies[-1].lines.append(line)
            return
        elif line.accept("interface"):
            fields = parse_fields(line, Interface, ["bindings"])
            self.module.interface = replace(self.module.interface, **fields)
        elif line.accept("binding"):
            self.binding(line)
        elif line.accept("flush_denormals"):
            self.module.flush_denormals = True
        elif line.accept("variable"):
            self.module.variables.append(_variable(line, self.variables))
        elif line.accept("remark"):
            self.module.remarks.append(parse_attribute(line, Remark))
        else:
            line.expected("interface, binding, flush_denormals, variable, remark or function")
        line.finish()

    def binding(self, line: Line) -> None:
        fields = parse_fields(line, Binding)
        if "offset" in fields:
            self.module.interface.bindings.append(Binding(**fields))
        else:
            self.module.interface.add(Binding(**fields))


def _variable(line: Line, table: dict[str, Variable]) -> Variable:
    symbol = line.symbol("$")
    return _define(table, symbol, Variable(symbol.name, **parse_fields(line, Variable, ["name"])))


class _FunctionReader:
    """Reads the heading at once, and the body when every function's heading is known."""

    def __init__(self, outer: _ModuleReader, line: Line) -> None:
        self.outer = outer
        self.lines: list[Line] = []
        self.variables = dict(outer.variables)
        self.blocks: dict[str, Block] = {}
        self.values: dict[str, Inst] = {}
        self.drafts: dict[Inst, _Draft] = {}
        self.symbol = line.symbol("@")
        self.file = self.symbol.location.file
        self.function = function = Function(self.symbol.name, _type_list(line))
        if line.accept("->"):
            function.result = _type(line)
        if line.peek().text in ("inline", "noinline"):
            function.inline = line.take("", "word").text == "inline"
        function.location = self.location(line)
        outer.module.functions.append(_define(outer.functions, self.symbol, function))

    def build(self) -> None:
        for line in self.lines:
            if line.peek().kind != "symbol" and line.peek(1).text == ":":
                self.block(line)
            elif line.accept("variable"):
                self.function.variables.append(_variable(line, self.variables))
            else:
                if not self.function.blocks:
                    self.blocks["entry"] = self.function.new_block("entry")
                self.function.blocks[-1].insert(self.instruction(line))
            line.finish()
        if not self.function.blocks:
            self.symbol.fail(f"{self.symbol.text} has no body")
        for inst, draft in self.drafts.items():
            for target in draft.targets:
                add_edge(inst.block, _find(self.blocks, target, "block"))
        # In this order a value has its type before any use but a phi's.
        for block in dict.fromkeys(block_order(self.function) + self.function.blocks):
            for inst in block:
                self.resolve(inst, self.drafts[inst])

    def block(self, line: Line) -> None:
        label = _label(line)
        block = _define(self.blocks, label, self.function.new_block(label.name))
        line.require(":")
        if line.accept("unroll"):
            line.require("=")
            block.loop_hint = LoopHint(line.integer())

    def instruction(self, line: Line) -> Inst:
        draft, symbol = _Draft(line.peek(), None), None
        if line.peek().kind == "symbol":
            symbol = line.symbol("%")
            draft.declared = _type(line) if line.accept(":") else None
            line.require("=")
        inst = Inst(_find(ops.OPS, line.take("an op", "word"), "op"), draft.declared or VOID)
        if symbol:
            _define(self.values, symbol, inst).name = symbol.name
        if kind := ATTRIBUTE_TYPES.get(inst.op):
            inst.attr = self.attribute(line, kind)
        if inst.op in _TARGET_COUNTS:
            draft.arguments = [self.argument(line, False) for _ in inst.op.arguments]
            for _ in range(_TARGET_COUNTS[inst.op]):
                line.accept(",")
                draft.targets.append(_label(line))
        elif not line.done and line.peek().text not in (*_FLAGS, "at"):
            while not draft.arguments or line.accept(","):
                draft.arguments.append(self.argument(line, inst.op is ops.PHI))
        while line.peek().text in _FLAGS:
            inst.flags |= _FLAGS[line.take("a flag", "word").text]
        inst.location = self.location(line) or (draft.start.location if self.outer.locate else None)
        self.drafts[inst] = draft
        return inst

    def attribute(self, line: Line, kind: type) -> object:
        line.require("[")
        attr: object
        if kind is Function:
            attr = _find(self.outer.functions, line.symbol("@"), "function")
        elif kind is Variable:
            attr = _find(self.variables, line.symbol("$"), "variable")
        else:
            attr = parse_attribute(line, kind)
        line.require("]")
        return attr

    def argument(self, line: Line, of_phi: bool) -> _Argument:
        pred = type = None
        if of_phi:
            pred = _label(line)
            line.require(":")
        if line.peek().kind == "symbol":
            return _Argument(line.symbol("%"), None, pred)
        if line.peek().kind != "number" and line.peek().text not in _LITERAL_WORDS:
            type = _type(line)
        if line.peek().kind != "number" and line.peek().text not in _LITERAL_WORDS:
            line.expected("a constant")
        token = line.take("", "word", "number")
        return _Argument(token, B1 if token.text in ("true", "false") else type, pred)

    def location(self, line: Line) -> Location | None:
        if not line.accept("at"):
            return None
        if line.peek().kind == "word":
            self.file = line.take("a file", "word").string
            line.require(":")
        return Location(self.file, line.integer(), line.integer() if line.accept(":") else 0)

    def resolve(self, inst: Inst, draft: _Draft) -> None:
        arguments = self.in_pred_order(inst, draft) if inst.op is ops.PHI else draft.arguments
        defined = [
            _find(self.values, token, "value") if token.kind == "symbol" else None
            for token, _, _ in arguments
        ]
        known = [
            value.type if value and value.type is not VOID else argument.type
            for value, argument in zip(defined, arguments, strict=True)
        ]
        context = self.function, inst.op, inst.attr
        inst.type = draft.declared or implied_result_type(*context, known) or B32
        for index, (token, type, _) in enumerate(arguments):
            type = type or implied_argument_type(*context, inst.type, known, index) or B32
            as_float = argument_letter(inst.op, index) in "Ff"
            inst.add_arg(defined[index] or _literal(token, type, as_float))

    def in_pred_order(self, phi: Inst, draft: _Draft) -> list[_Argument]:
        by_pred = {
            _find(self.blocks, argument.pred, "block"): argument
            for argument in draft.arguments
            if argument.pred
        }
        if set(by_pred) != set(phi.block.preds) or len(by_pred) != len(draft.arguments):
            draft.start.fail("a phi needs exactly one value for each predecessor of its block")
        return [by_pred[pred] for pred in phi.block.preds]
