"""Appends instructions at a position, and folds those whose arguments are all constant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.ir.attributes import Access, System, SystemValue, Variable
from lanewise.ir.edges import add_edge
from lanewise.ir.flags import FAST_MATH
from lanewise.ir.nodes import Block, Const, Function, Inst, Module, Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.signatures import FIXED_TYPES, SHARED_LETTERS
from lanewise.ir.types import B32, BUFFER, VOID, Type, vector_of

Argument = Value | int | float


def fold(op: Op, type: Type, args: Sequence[Value], flush_denormals: bool) -> Const | None:
    """The constant that `op` gives, if it has an evaluator and its arguments are constants."""
    if op.evaluator is None:
        return None
    bits = []
    for arg in args:
        if not isinstance(arg, Const):
            return None
        bits.append(arg.bits)
    widths = [arg.type.bits for arg in args]
    return const(type, ops.evaluate(op, type.bits, widths, bits, flush_denormals))


class Builder:
    """`location` goes on every new instruction, and `float_flags` on those that take floats."""

    __slots__ = ("before", "block", "float_flags", "function", "location", "module")

    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.block = function.entry if function.blocks else function.new_block("entry")
        self.before: Inst | None = None
        self.location: Location | None = None
        self.float_flags = 0

    def at_end(self, block: Block) -> Builder:
        self.block, self.before = block, None
        return self

    def at(self, inst: Inst) -> Builder:
        """Insert in front of `inst`, with its source line and its float rules."""
        self.block, self.before = inst.block, inst
        self.location, self.float_flags = inst.location, inst.flags & FAST_MATH
        return self

    def insert(
        self, op: Op, type: Type, args: Sequence[Value] = (), attr: Any = None, flags: int = 0
    ) -> Inst:
        """Add exactly this instruction."""
        return self.block.insert(Inst(op, type, args, attr, flags, self.location), self.before)

    def __call__(
        self, op: Op, *args: Argument, type: Type | None = None, attr: Any = None, flags: int = 0
    ) -> Value:
        """Apply `op`. Its signature types any Python numbers, and the result unless it is free."""
        letters = op.arguments
        shared = None
        for letter, arg in zip(letters, args, strict=False):
            if letter in SHARED_LETTERS and isinstance(arg, Value):
                shared = arg.type
        values = [
            arg
            if isinstance(arg, Value)
            else _literal(arg, letters[min(index, len(letters) - 1)], shared or type or B32)
            for index, arg in enumerate(args)
        ]
        if type is None:
            type = (shared or B32) if op.result in SHARED_LETTERS else FIXED_TYPES[op.result]
        if "F" in letters or "f" in letters:
            flags |= self.float_flags
        folded = fold(op, type, values, self.module.flush_denormals)
        return folded or self.insert(op, type, values, attr, flags)

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """Truncate or extend an integer."""
        if value.type is type:
            return value
        if type.bits < value.type.bits:
            return self(ops.TRUNC, value, type=type)
        return self(ops.SEXT if signed else ops.ZEXT, value, type=type)

    def members(self, value: Value) -> list[Value]:
        """The results of an instruction that may have none, one or several."""
        if not value.type.members:
            return [] if value.type is VOID else [value]
        return [
            self.insert(ops.EXTRACT, member, [value], index)
            for index, member in enumerate(value.type.members)
        ]

    def system(self, kind: System, axis: int = 0) -> Value:
        return self.insert(ops.SYSTEM, B32, attr=SystemValue(kind, axis))

    def address(self, variable: Variable) -> Value:
        return self.insert(ops.ADDRESS, variable.space.pointer, attr=variable)

    def ptradd(self, pointer: Value, offset: Value | int) -> Value:
        if isinstance(offset, int):
            offset = const(B32 if pointer.type is BUFFER else pointer.type, offset)
        if isinstance(offset, Const) and offset.bits == 0:
            return pointer
        return self(ops.PTRADD, pointer, offset)

    def load(
        self, pointer: Value, access: Access, element: Type, count: int = 1, flags: int = 0
    ) -> list[Value]:
        loaded = self.insert(ops.LOAD, vector_of(element, count), [pointer], access, flags)
        return self.members(loaded)

    def store(self, pointer: Value, access: Access, *values: Value) -> None:
        self.insert(ops.STORE, VOID, [pointer, *values], access)

    def call(self, callee: Function, *args: Value) -> list[Value]:
        return self.members(self.insert(ops.CALL, callee.result, args, callee))

    def jump(self, target: Block) -> None:
        """End the block. Here and in `branch`, the caller gives the targets' phis their values."""
        self.insert(ops.JUMP, VOID)
        add_edge(self.block, target)

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        if if_true is if_false:
            self.jump(if_true)
            return
        self.insert(ops.BRANCH, VOID, [condition])
        add_edge(self.block, if_true)
        add_edge(self.block, if_false)


def _literal(number: int | float, letter: str, shared: Type) -> Const:
    type = FIXED_TYPES.get(letter, shared)
    if isinstance(number, float) or letter in "Ff":
        return float_const(type, number)
    return const(type, number)
