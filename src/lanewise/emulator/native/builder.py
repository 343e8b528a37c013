"""What a function can do beyond its `Body`: use host memory, call helpers, and call Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise.emulator.native.body import Body, Callback, Module, Shape
from lanewise.emulator.native.layout import SLOT_BYTES, WAVE, WORKER
from lanewise.emulator.native.values import Value
from lanewise.emulator.vector import BOOL, U8, U32, U64, Type, Vector

__all__ = ["CONTEXT", "Function", "Module", "Shape"]

CONTEXT = "ptr %worker, ptr %wave"  # Every function's first parameters.


class Function(Body):
    # Host memory. An address is an unsigned 64-bit value.

    def buffer(self, size: int) -> Vector:
        return self.emit(U64, False, f"ptrtoint ptr {self.allocate(f'[{size} x i8]')} to i64")

    def spilled(self, x: Vector) -> Vector:
        """The address of a copy of the lanes of `x`."""
        x = self.value(x, wide=True)
        address = self.buffer(self.lanes * x.itemsize)
        self.store(address, x)
        return address

    def pointer(self, address: Vector) -> str:
        return "ptr " + self.raw(f"inttoptr {self.value(address, U64)} to ptr")

    def load(self, address: Vector, dtype: Type, wide: bool = False) -> Vector:
        if dtype == BOOL:
            return self.load(address, U8, wide) != 0
        text = f"load {self.type_name(dtype, wide)}, {self.pointer(address)}, align 1"
        return self.emit(dtype, wide, text, pure=False)

    def store(self, address: Vector, value: Vector) -> None:
        value = self.value(value)
        value = value.astype(U8) if value.dtype == BOOL else value
        self.do(f"store {value}, {self.pointer(address)}, align 1")

    def gather(self, base: Vector, offsets: Vector, dtype: Type, mask: Vector = True) -> Vector:
        """The item at each offset, which is taken to be signed. Other lanes get zero."""
        result = self.type_name(dtype, True)
        name = f"llvm.masked.gather.{self.suffix(dtype, True)}.v{self.lanes}p0"
        on, zeros = str(self.value(mask, BOOL, True)), f"{result} zeroinitializer"
        call = self.declare(result, name, self._pointers(base, offsets), "i32 1", on, zeros)
        return self.emit(dtype, True, call, pure=False)

    def scatter(self, base: Vector, offsets: Vector, value: Vector, mask: Vector) -> None:
        value, on = self.value(value, wide=True), str(self.value(mask, BOOL, True))
        name = f"llvm.masked.scatter.{self.suffix(value.dtype, True)}.v{self.lanes}p0"
        self.do(self.declare("void", name, str(value), self._pointers(base, offsets), "i32 1", on))

    def _pointers(self, base: Vector, offsets: Vector) -> str:
        name = self.raw(f"getelementptr i8, {self.pointer(base)}, {self.value(offsets, wide=True)}")
        return f"<{self.lanes} x ptr> {name}"

    def table(self, array: Any) -> Vector:
        """The address of a constant copy of an array."""
        data, tables = array.tobytes(), self.module.tables
        if data not in tables:
            name = tables[data] = f"@table{len(tables)}"
            contents = "".join(f"\\{byte:02X}" for byte in data)
            definition = f'private constant [{len(data)} x i8] c"{contents}", align 64'
            self.module.declarations[name] = f"{name} = {definition}"
        return self.emit(U64, False, f"ptrtoint ptr {tables[data]} to i64")

    def field(self, name: str, volatile: bool = False) -> Vector:
        """A word of the wave's record or of the worker's."""
        return self.emit(
            U64, False, f"load {'volatile ' * volatile}i64, {self._field(name)}", False
        )

    def set_field(self, name: str, value: Vector) -> None:
        self.do(f"store {self.value(value, U64)}, {self._field(name)}")

    def _field(self, name: str) -> str:
        owner, record = ("%wave", WAVE) if name in (WAVE.names or ()) else ("%worker", WORKER)
        assert record.fields
        return "ptr " + self.raw(f"getelementptr i8, ptr {owner}, i64 {record.fields[name][1]}")

    # Calls.

    def call(
        self, helper: Callable[..., Sequence[Vector]], *arguments: Any, inline: bool | None = None
    ) -> list[Vector]:
        """`helper(f, *arguments)`, traced once for each choice of those that are not vectors."""
        arguments = tuple(
            self.value(a) if isinstance(a, np.ndarray | np.generic) else a for a in arguments
        )
        key = (helper, *((a.dtype, a.wide) if isinstance(a, Value) else a for a in arguments))
        if key not in self.module.helpers:
            self.module.helpers[key] = self._define(helper, arguments)
        name, returns, shapes = self.module.helpers[key]
        passed = [self.value(self.where, U32), *(a for a in arguments if isinstance(a, Value))]
        hint = "alwaysinline" if (self.inlines if inline is None else inline) else "noinline"
        result = self.raw(f"call {returns} {name}({CONTEXT}, {', '.join(map(str, passed))}) {hint}")
        return [
            self.emit(*shape, f"extractvalue {returns} {result}, {index}")
            for index, shape in enumerate(shapes)
        ]

    def _define(
        self, helper: Callable[..., Sequence[Vector]], arguments: Sequence[Any]
    ) -> tuple[str, str, list[Shape]]:
        name, f = f"@helper{len(self.module.functions)}", Function(self.module, "")
        f.where = Value(f, U32, False, "%where")
        inner = [
            Value(f, a.dtype, a.wide, f.fresh()) if isinstance(a, Value) else a for a in arguments
        ]
        results = [f.value(result) for result in helper(f, *inner)]
        returns, packed = "{" + ", ".join(result.type for result in results) + "}", "poison"
        for index, result in enumerate(results):
            packed = f.raw(f"insertvalue {returns} {packed}, {result}, {index}")
        f.do(f"ret {returns} {packed}")
        parameters = ", ".join(str(a) for a in (f.where, *inner) if isinstance(a, Value))
        f.header = f"internal {returns} {name}({CONTEXT}, {parameters})"
        return name, returns, [(result.dtype, result.wide) for result in results]

    def call_back(
        self,
        action: Callable[..., Any],
        arguments: Sequence[Vector],
        results: Sequence[Shape] = (),
        after: int = 0,
    ) -> list[Vector]:
        """If `action` raises, the wave stops at its next loop or barrier, and the run fails.

        The first `after` slots of the exchange are left alone.
        """
        values, callbacks = [self.value(a) for a in arguments], self.module.callbacks
        callbacks.append(Callback(action, [(v.dtype, v.wide) for v in values], results, after))
        exchange = self.field("exchange") + after * SLOT_BYTES
        for slot, value in enumerate(values):
            self.store(exchange + slot * SLOT_BYTES, value)
        python, where = self.pointer(self.field("callback")).split()[1], self.value(self.where, U32)
        self.do(f"call void {python}(i32 {len(callbacks) - 1}, {where})")
        return [self.load(exchange + at * SLOT_BYTES, *shape) for at, shape in enumerate(results)]

    def fail_if(self, culprits: Vector, fail: Callable[..., Any], *details: Vector) -> None:
        """`fail(lane, *details)` gives the fault of the first culprit, from that lane's details."""

        def report(_: object, chosen: Any, *arrays: Any) -> None:
            lane = int(chosen.argmax())
            raise fail(lane, *(int(array.flat[lane % array.size]) for array in arrays))

        with self.when(self.any(culprits), rarely=True):
            self.call_back(report, [culprits, *details])
