"""IR values with Python's operators, so that a formula reads as a formula.

Every operator emits exactly one op: nothing fuses unless it says `fma`. Choices and logic on
constants fold at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from enum import IntFlag
from typing import Self, TypeVar, TypeVarTuple, cast

from lanewise.ir import floats, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import FALSE, TRUE, Const, Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64, Type

Kind = TypeVar("Kind", bound="Operand")
State = TypeVarTuple("State")


class Class(IntFlag):
    """Masks for `fclass`."""

    NAN = 0x003
    INFINITE = 0x204
    ZERO = 0x060
    NEGATIVE_FINITE = 0x018
    POSITIVE_FINITE = 0x180


class Emitter(Builder):
    """A builder that knows what the caller promised, though its own steps may not use that."""

    __slots__ = ("no_infinity", "no_nan")

    no_infinity: bool
    no_nan: bool


class Operand:
    __slots__ = ("emit", "value")

    def __init__(self, emit: Emitter, value: Value) -> None:
        self.emit = emit
        self.value = value

    def __bool__(self) -> bool:
        raise TypeError("a shader's value is not known while it compiles: use select or when")

    @property
    def width(self) -> int:
        return self.value.type.bits

    def like(self, other: Self | float) -> Self:
        """`other`, which may be a Python number, as an operand of this one's type."""
        if isinstance(other, int | float):
            return type(self)(self.emit, self._constant(other))
        return other

    def _constant(self, number: float) -> Value:
        return const(self.value.type, int(number))

    def apply(self, op: Op, *others: Self | float) -> Self:
        return self._gives(type(self), op, *others)

    def _gives(self, kind: type[Kind], op: Op, *others: Self | float) -> Kind:
        return kind(self.emit, self.emit(op, self.value, *[self.like(x).value for x in others]))


class Truth(Operand):
    __slots__ = ()

    def __and__(self, other: Truth) -> Truth:
        if self.value is FALSE or other.value is TRUE:
            return self
        return other if self.value is TRUE or other.value is FALSE else self.apply(ops.AND, other)

    def __or__(self, other: Truth) -> Truth:
        if self.value is TRUE or other.value is FALSE:
            return self
        return other if self.value is FALSE or other.value is TRUE else self.apply(ops.OR, other)

    def __invert__(self) -> Truth:
        return self.apply(ops.NOT)

    def to_integer(self) -> Integer:
        return Integer(self.emit, self.emit(ops.ZEXT, self.value, type=B32))


class Integer(Operand):
    """Signed."""

    __slots__ = ()

    def __add__(self, other: Integer | int) -> Integer:
        return self.apply(ops.IADD, other)

    def __sub__(self, other: Integer | int) -> Integer:
        return self.apply(ops.ISUB, other)

    def __neg__(self) -> Integer:
        return self.like(0) - self

    def __mul__(self, other: Integer | int) -> Integer:
        return self.apply(ops.IMUL, other)

    def __and__(self, other: Integer | int) -> Integer:
        return self.apply(ops.AND, other)

    def __or__(self, other: Integer | int) -> Integer:
        return self.apply(ops.OR, other)

    def __xor__(self, other: Integer | int) -> Integer:
        return self.apply(ops.XOR, other)

    def __lshift__(self, count: Integer | int) -> Integer:
        by = count if isinstance(count, int) else count.value
        return Integer(self.emit, self.emit(ops.SHL, self.value, by))

    def __rshift__(self, count: int) -> Integer:
        return Integer(self.emit, self.emit(ops.ASHR, self.value, count))

    def __lt__(self, other: Integer | int) -> Truth:
        return self._gives(Truth, ops.SLT, other)

    def __gt__(self, other: Integer | int) -> Truth:
        return self.like(other) < self

    def equals(self, other: Integer | int) -> Truth:
        return self._gives(Truth, ops.IEQ, other)

    def is_odd(self) -> Truth:
        return (self & 1)._gives(Truth, ops.INE, 0)

    def to_real(self, like: Real) -> Real:
        return Real(self.emit, self.emit(ops.S2F, self.value, type=like.value.type))

    def as_real(self) -> Real:
        return Real(self.emit, self.value)


class Real(Operand):
    __slots__ = ()

    def _constant(self, number: float) -> Value:
        return float_const(self.value.type, number)

    def __add__(self, other: Real | float) -> Real:
        return self.apply(ops.FADD, other)

    def __sub__(self, other: Real | float) -> Real:
        return self.apply(ops.FSUB, other)

    def __rsub__(self, other: float) -> Real:
        return self.like(other) - self

    def __mul__(self, other: Real | float) -> Real:
        return self.apply(ops.FMUL, other)

    def __truediv__(self, other: Real | float) -> Real:
        return self.apply(ops.FDIV, other)

    def __rtruediv__(self, other: float) -> Real:
        return self.like(other) / self

    def __neg__(self) -> Real:
        return self.apply(ops.FNEG)

    def __abs__(self) -> Real:
        return self.apply(ops.FABS)

    def __lt__(self, other: Real | float) -> Truth:
        return self._gives(Truth, ops.FLT, other)

    def __le__(self, other: Real | float) -> Truth:
        return self._gives(Truth, ops.FLE, other)

    def __gt__(self, other: Real | float) -> Truth:
        return self.like(other) < self

    def equals(self, other: Real | float) -> Truth:
        return self._gives(Truth, ops.FEQ, other)

    def is_class(self, mask: Class) -> Truth:
        """Only for arguments: it leaves out what the caller promised not to pass."""
        if self.emit.no_nan:
            mask &= ~Class.NAN
        if self.emit.no_infinity:
            mask &= ~Class.INFINITE
        return Truth(self.emit, self.emit(ops.FCLASS, self.value, int(mask)) if mask else FALSE)

    @property
    def precision(self) -> int:
        return floats.MANTISSA_BITS[self.width] + 1

    @property
    def known(self) -> float:
        """Its value if it is a constant, and else NaN."""
        return self.value.real if isinstance(self.value, Const) else math.nan

    def bits(self) -> Integer:
        return Integer(self.emit, self.value)

    def mantissa(self) -> Real:
        return self.apply(ops.FREXP_MANTISSA)

    def exponent(self) -> Integer:
        return self._gives(Integer, ops.FREXP_EXPONENT)

    def to_integer(self) -> Integer:
        return Integer(self.emit, self.emit(ops.F2S, self.value, type=B32))

    def convert(self, type: Type) -> Real:
        if type is self.value.type:
            return self
        return Real(self.emit, self.emit(ops.FCONVERT, self.value, type=type))

    def with_top_word(self, change: Callable[[Integer], Integer]) -> Real:
        """Change the word that holds the sign, and leave a double's other word alone."""
        top = change(self.top_word()).value
        if self.width == 64:
            top = self.emit(ops.PACK, self.emit.resize(self.value, B32), top, type=B64)
        return Real(self.emit, top)

    def top_word(self) -> Integer:
        wide = self.width == 64
        return Integer(self.emit, self.emit(ops.HIGH, self.value, type=B32) if wide else self.value)


def select(condition: Truth, if_true: Kind | float, if_false: Kind | float) -> Kind:
    """One of the two may be a Python number."""
    model = cast("Kind", if_true if isinstance(if_true, Operand) else if_false)
    a, b = model.like(if_true), model.like(if_false)
    if isinstance(condition.value, Const):
        return a if condition.value.bits else b
    return type(model)(model.emit, model.emit(ops.SELECT, condition.value, a.value, b.value))


def when(
    condition: Truth, compute: Callable[[], tuple[*State]], otherwise: tuple[*State]
) -> tuple[*State]:
    """Like `select`, but `compute` runs behind a branch."""
    emit = condition.emit
    taken, join = emit.function.new_block("rare"), emit.function.new_block("join")
    emit.branch(condition.value, taken, join)
    emit.at_end(taken)
    computed = compute()
    emit.jump(join)
    emit.at_end(join)
    merged = [
        type(old)(emit, join.add_phi(old.value.type, [old.value, new.value]))
        for old, new in zip(_operands(otherwise), _operands(computed), strict=True)
    ]
    return cast("tuple[*State]", tuple(merged))


def repeat(
    step: Callable[[*State], tuple[Truth, tuple[*State]]], initial: tuple[*State]
) -> tuple[*State]:
    """Run `step` once, then for as long as it says so. Gives the last state."""
    first = _operands(initial)
    emit = first[0].emit
    header, done = emit.function.new_block("repeat"), emit.function.new_block("done")
    emit.jump(header)
    emit.at_end(header)
    phis = [header.add_phi(start.value.type, [start.value]) for start in first]
    state = tuple(type(start)(emit, phi) for start, phi in zip(first, phis, strict=True))
    again, following = step(*cast("tuple[*State]", state))
    emit.branch(again.value, header, done)
    for phi, operand in zip(phis, _operands(following), strict=True):
        phi.add_arg(operand.value)
    emit.at_end(done)
    return following


def _operands(state: tuple[*State]) -> Sequence[Operand]:
    return cast("Sequence[Operand]", state)
