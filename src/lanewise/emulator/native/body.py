"""Writes LLVM IR as text: a function's values and its control flow."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lanewise.emulator.native.values import UntraceableError, Value, element_name
from lanewise.emulator.vector import BOOL, F32, F64, U32, U64, UNSIGNED, Type, Vector

_RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'
Shape = tuple[Type, bool]  # A type, and whether there is one for each lane.
Line = str | Callable[[], str]


class Callback(NamedTuple):
    """Python that translated code calls. `action` takes a `team.Visit`, and then arrays."""

    action: Callable[..., Any]
    arguments: Sequence[Shape]
    results: Sequence[Shape]
    first_slot: int  # In the exchange, of both.


class Module:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.functions: list[Body] = []
        self.declarations: dict[str, str] = {}
        self.callbacks: list[Callback] = []
        self.helpers: dict[Hashable, tuple[str, str, list[Shape]]] = {}
        self.tables: dict[bytes, str] = {}

    def text(self) -> str:
        return "\n".join([*self.declarations.values(), *(f.text() for f in self.functions)])


class Variable:
    def __init__(self, f: Body, dtype: Type, wide: bool) -> None:
        self._f, self._dtype, self._wide = f, dtype, wide
        self._type = f.type_name(dtype, wide)
        self._pointer = f.allocate(self._type)

    def get(self) -> Vector:
        return self._f.emit(
            self._dtype, self._wide, f"load {self._type}, ptr {self._pointer}", False
        )

    def set(self, value: Vector) -> None:
        self._f.do(f"store {self._f.value(value, self._dtype, self._wide)}, ptr {self._pointer}")


class Body:
    """`header` is all that stands between `define` and the body."""

    def __init__(self, module: Module, header: str) -> None:
        self.module, self.lanes, self.header = module, module.lanes, header
        self.entry: list[Line] = []
        self.lines: list[Line] = []
        self.where: Vector = 0  # The address of the instruction that is being translated.
        self.inlines = True  # Whether helpers that are called here are worth a copy each.
        self.available: dict[str, Value] = {}  # Expressions that have been computed on every path.
        self._names = 0
        module.functions.append(self)

    def text(self) -> str:
        lines = (line if isinstance(line, str) else line() for line in self.entry + self.lines)
        return "\n".join([f"define {self.header} nounwind {{", *lines, "}"])

    # Values.

    def fresh(self, prefix: str = "%v") -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def type_name(self, dtype: Type, wide: bool) -> str:
        return _type_name(dtype, self.lanes if wide else 0)

    def do(self, line: Line) -> None:
        self.lines.append(line)

    def raw(self, expression: str) -> str:
        """The name of a result whose type no `Value` has."""
        name = self.fresh()
        self.lines.append(f"{name} = {expression}")
        return name

    def emit(self, dtype: Type, wide: bool, expression: str, pure: bool = True) -> Any:
        earlier = self.available.get(expression)
        if earlier is not None:
            return earlier if earlier.dtype == dtype else Value(self, dtype, wide, earlier.name)
        value = Value(self, dtype, wide, self.raw(expression))
        if pure:
            self.available[expression] = value
        return value

    def constant(self, bits: int, dtype: Type, wide: bool = False) -> Any:
        name = _literal(bits, dtype)
        value = Value(self, dtype, wide, f"splat ({element_name(dtype)} {name})" if wide else name)
        value.known = bits
        if dtype.kind in "iu" and not bits >> 8 * dtype.itemsize - 1:
            value.bound = bits
        return value

    def value(self, x: Vector, dtype: Type | None = None, wide: bool = False) -> Any:
        """`x`, which may be a number or an array with one row, as a `Value`."""
        if isinstance(x, Value):
            typed = x if dtype is None else x.astype(dtype)
            return self._spread(typed) if wide and not typed.wide else typed
        if isinstance(x, int) and dtype is not None and dtype.kind in "iu":
            return self.constant(x & (1 << 8 * dtype.itemsize) - 1, dtype, wide)
        array = np.asarray(x).astype(dtype or np.asarray(x).dtype).reshape(-1)
        bits = array.view(UNSIGNED[array.itemsize]).tolist()
        if len(set(bits)) == 1:
            return self.constant(bits[0], array.dtype, wide)
        if len(bits) != self.lanes:
            raise UntraceableError("an array that does not have an element for each lane")
        element = element_name(array.dtype)
        elements = ", ".join(f"{element} {_literal(each, array.dtype)}" for each in bits)
        return Value(self, array.dtype, True, f"<{elements}>")

    def _spread(self, x: Value) -> Any:
        if x.known is not None:
            return self.constant(x.known, x.dtype, True)
        name = self.type_name(x.dtype, True)
        first = self.emit(x.dtype, True, f"insertelement {name} poison, {x}, i32 0")
        lanes = f"{self.type_name(U32, True)} zeroinitializer"
        spread = self.emit(x.dtype, True, f"shufflevector {first}, {name} poison, {lanes}")
        spread.bound, spread.normal = x.bound, x.normal
        return spread

    def declare(self, result: str, name: str, *arguments: str) -> str:
        """A call of an intrinsic. Each argument is a type, a space and a name."""
        if name not in self.module.declarations:
            types = ", ".join(_type_of(argument) for argument in arguments)
            self.module.declarations[name] = f"declare {result} @{name}({types})"
        return f"call {result} @{name}({', '.join(arguments)})"

    def suffix(self, dtype: Type, wide: bool) -> str:
        element = f"f{8 * dtype.itemsize}" if dtype in (F32, F64) else element_name(dtype)
        return f"v{self.lanes}{element}" if wide else element

    def intrinsic(self, name: str, x: Value, *others: object) -> Any:
        """One whose result has the type of its first argument."""
        name = f"llvm.{name}.{self.suffix(x.dtype, x.wide)}"
        return self.emit(x.dtype, x.wide, self.declare(x.type, name, str(x), *map(str, others)))

    def any(self, mask: Vector) -> Vector:
        mask = self.value(mask, BOOL)
        return self.pack(mask) != 0 if mask.wide else mask

    def pack(self, mask: Vector) -> Vector:
        """A bit for each lane."""
        dtype = UNSIGNED[self.lanes // 8]
        return self.emit(dtype, False, f"bitcast {self.value(mask, BOOL, True)} to i{self.lanes}")

    def element(self, x: Vector, lane: Vector) -> Vector:
        x = self.value(x)
        if not x.wide:
            return x
        lane = self.value(lane, U32) & self.lanes - 1
        return self.emit(x.dtype, False, f"extractelement {x}, {lane}")

    # Control flow.

    def place(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def branch(self, condition: Vector, yes: str, no: str, rarely: bool = False) -> None:
        self.do(f"br {self.value(condition, BOOL)}, label %{yes}, label %{no}{_RARELY * rarely}")

    @contextmanager
    def when(self, condition: Vector, rarely: bool = False) -> Iterator[None]:
        body, after = self.fresh("then"), self.fresh("after")
        self.branch(condition, body, after, rarely)
        self.place(body)
        with self._aside(after):
            yield
        self.place(after)

    @contextmanager
    def loop(self, condition: Callable[[], Vector]) -> Iterator[None]:
        head, body, after = self.fresh("head"), self.fresh("body"), self.fresh("after")
        self.do(f"br label %{head}\n{head}:")
        self.branch(condition(), body, after)
        self.place(body)
        with self._aside(head):
            yield
        self.place(after)

    @contextmanager
    def _aside(self, then: str) -> Iterator[None]:
        before = len(self.available)
        yield
        while len(self.available) > before:
            self.available.popitem()
        self.do(f"br label %{then}")

    @contextmanager
    def each(self, count: Vector) -> Iterator[Vector]:
        counter = self.variable(0, U64)
        with self.loop(lambda: counter.get() < count):
            index = counter.get()
            counter.set(index + 1)
            yield index

    @contextmanager
    def each_lane(self, mask: Vector) -> Iterator[Vector]:
        """The numbers of the lanes that are set, in order."""
        remaining = self.variable(self.pack(mask))
        with self.loop(lambda: remaining.get() != 0):
            bits = remaining.get()
            remaining.set(bits & bits - 1)
            yield self.intrinsic("cttz", bits, "i1 false").astype(U64)

    def choose(
        self,
        condition: Vector,
        yes: Callable[[], Sequence[Vector]],
        no: Callable[[], Sequence[Vector]],
        rarely: bool = False,
    ) -> list[Vector]:
        """Runs one of the two. The results have a value for each lane, typed as `no` has them."""
        first, second, after = self.fresh("no"), self.fresh("yes"), self.fresh("after")
        self.branch(condition, second, first, rarely)
        self.place(first)
        with self._aside(after):
            results = [self.variable(value, wide=True) for value in no()]
        self.place(second)
        with self._aside(after):
            for result, value in zip(results, yes(), strict=True):
                result.set(value)
        self.place(after)
        return [result.get() for result in results]

    def allocate(self, type_name: str) -> str:
        name = self.fresh("%slot")
        self.entry.append(f"{name} = alloca {type_name}, align 64")
        return name

    def variable(self, initial: Vector, dtype: Type | None = None, wide: bool = False) -> Variable:
        value = self.value(initial, dtype, wide)
        variable = Variable(self, value.dtype, value.wide)
        variable.set(value)
        return variable

    def leave(self, result: Vector) -> None:
        """Return from the function."""
        self.do(f"ret {self.value(result, U64)}\n{self.fresh('unreached')}:")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Takes back what was emitted, if the body fails."""
        lines, available = len(self.lines), len(self.available)
        try:
            yield
        except Exception:
            del self.lines[lines:]
            while len(self.available) > available:
                self.available.popitem()
            raise


@cache
def _type_name(dtype: Type, lanes: int) -> str:
    return f"<{lanes} x {element_name(dtype)}>" if lanes else element_name(dtype)


def _type_of(argument: str) -> str:
    return argument[: argument.index(">") + 1] if argument[0] == "<" else argument.split()[0]


def _literal(bits: int, dtype: Type) -> str:
    """LLVM writes any float as the bits of a double."""
    if dtype == F32:
        if bits >> 23 & 0xFF == 0xFF:
            bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
        else:
            bits = int.from_bytes(struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4))))
    return f"0x{bits:016X}" if dtype in (F32, F64) else str(bits)
