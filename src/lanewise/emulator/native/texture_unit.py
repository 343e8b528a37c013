"""Texture instructions. The texture unit is traced and compiled anew for each descriptor.

A routine puts an instruction's operands in the exchange, and calls the code that it finds for the
descriptor in a small table of recent ones. Python fills that table, and runs the unit itself when
an access is faulty, so that it is reported in the same words.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from lanewise.emulator.memory import Array, Fault, Memory
from lanewise.emulator.native.access import Transfer, gather, on_host
from lanewise.emulator.native.builder import CONTEXT, Function, Module
from lanewise.emulator.native.compiler import Compiled, compile_module
from lanewise.emulator.native.layout import RECENT_BYTES, SLOT_BYTES
from lanewise.emulator.native.team import Visit
from lanewise.emulator.native.values import IMPLEMENTATIONS, UntraceableError, Value, implements
from lanewise.emulator.texture import images, texels
from lanewise.emulator.vector import BOOL, U32, U64, Traced, Vector
from lanewise.emulator.waves import whole_quads
from lanewise.errors import ExecutionError

# From the descriptors' words and the operands to the results. Equal units share their code.
Unit = Callable[[texels.View, list[int], list[Vector]], Sequence[Vector]]

_LANES = 16  # At a time. The unit works in doubles, so a whole wave would spill.
_REACH = 1 << 31
_ENTRY_BYTES = 128  # A tag, what `_find` gives, and the descriptors' words.
_WAYS = RECENT_BYTES // _ENTRY_BYTES


class Access(NamedTuple):
    unit: Unit
    results: int
    reads_quads: bool = False  # An implicit level takes what the other lanes hold, even if off.


def run(
    f: Function, access: Access, words: Sequence[Vector], mask: Vector, operands: Sequence[Vector]
) -> list[Vector]:
    reading = whole_quads(f.value(mask, wide=True)) if access.reads_quads else mask
    values = [*(f.value(x, U32, wide=True) for x in operands), f.value(reading, BOOL, wide=True)]
    exchange = f.field("exchange")
    for slot, value in enumerate(values):
        f.store(exchange + slot * SLOT_BYTES, value)
    descriptors = (f.value(word, U32) for word in words)
    f.call(_enter, access, len(operands), f.any(mask), *descriptors, inline=False)
    first = exchange + len(values) * SLOT_BYTES
    return [f.load(first + at * SLOT_BYTES, U32, wide=True) for at in range(access.results)]


def _enter(f: Function, access: Access, count: int, wanted: Vector, *words: Vector) -> list[Vector]:
    """The exchange has `count` operands, then the mask, and gets the results after those."""
    number, exchange = len(f.module.functions), f.field("exchange")
    mixed = sum((word * (2 * at + 1) for at, word in enumerate(words)), start=number) * 0x9E3779B1
    entry = f.field("recent") + (mixed >> 16) % _WAYS * _ENTRY_BYTES
    tag = f.field("routine") + number  # Each translation numbers its own units.
    with f.when(wanted):
        known = f.load(entry, U64) == tag
        for at, word in enumerate(words):
            known &= f.load(entry + 32 + 4 * at, U32) == word
        with f.when(~known, rarely=True):
            find = partial(_find, access, count)
            code, *window = f.call_back(find, words, [(U64, False)] * 3, after=count + 1)
            healthy = f.field("stop") == 0
            for at, value in enumerate((tag, code * healthy, *window)):
                f.store(entry + 8 * at, value)
            for at, word in enumerate(words):
                f.store(entry + 32 + 4 * at, word)
        code, failed = f.load(entry + 8, U64), f.variable(True, BOOL)
        with f.when(code != 0):
            host, extent = f.load(entry + 16, U64), f.load(entry + 24, U64)
            arguments = f"{CONTEXT}, {exchange}, {host}, {extent}"
            call = f"call i1 {f.pointer(code).split()[1]}({arguments})"
            failed.set(f.emit(BOOL, False, call, pure=False))
        with f.when(failed.get(), rarely=True):
            given = [f.load(exchange + at * SLOT_BYTES, U32, wide=True) for at in range(count)]
            mask = f.load(exchange + count * SLOT_BYTES, BOOL, wide=True)
            interpret = partial(_interpret, access, len(words))
            shapes = [(U32, True)] * access.results
            f.call_back(interpret, [mask, *words, *given], shapes, after=count + 1)
    return []


def _interpret(access: Access, words: int, visit: Visit, mask: Array, *values: Array) -> Array:
    descriptors, operands = [word.item() for word in values[:words]], values[words:]
    results = np.zeros((access.results, *mask.shape), U32)
    try:
        found = access.unit(visit.job.batch.memory.window, descriptors, [x[mask] for x in operands])
    except ExecutionError as error:
        raise Fault(error.message, int(mask.argmax())) from error
    for result, answer in zip(results, found, strict=False):
        result[mask] = answer
    return list(results)


def _find(access: Access, count: int, visit: Visit, *words: Array) -> tuple[int, int, int]:
    """The address of the code, or 0 if there can be none, and the texels' address and extent."""
    job, descriptors = visit.job, tuple(word.item() for word in words)
    with job.lock:
        try:
            code, store, writes = _specialise(access, count, descriptors, job.batch.lanes)
            window = _window(job.batch.memory, store, writes) if store else np.zeros(0)
        except (ExecutionError, UntraceableError):
            return 0, 0, 0
        job.in_use.add(code)
        return code.address, window.ctypes.data, min(len(window), _REACH)


def _window(memory: Memory, store: texels.Store, writes: bool) -> Array:
    whole = len(memory.view(store.address)) if store.image_bytes is None else store.image_bytes
    return memory.window(store.address, whole, writes)


class _View(Traced):
    """Stands for the memory. A lane that would leave it fails the whole call."""

    def __init__(self, f: Function, mask: Vector) -> None:
        self._f, self._mask = f, mask
        self.store: texels.Store | None = None
        self.writes = False

    def override(self, function: object, *arguments: Any, **keywords: Any) -> Any:
        return IMPLEMENTATIONS[function](*arguments, **keywords)

    def move(
        self, operation: str, store: texels.Store, offsets: Vector, inside: Vector, *data: Vector
    ) -> list[Vector]:
        f, transfer = self._f, Transfer(operation, store.texel_bytes)
        self.store, self.writes = store, transfer.writes
        host, extent = (Value(f, U64, False, name) for name in ("%texels", "%extent"))
        offsets, chosen = f.value(offsets, U64, wide=True), self._mask & inside
        limit = np.maximum(extent, transfer.size - 1) - (transfer.size - 1)
        with f.when(f.any(chosen & (offsets >= limit)), rarely=True):
            f.do(f"ret i1 true\n{f.fresh('unreached')}:")
        if not transfer.writes:
            return gather(f, transfer, host, offsets.astype(U32), chosen)
        data = tuple(f.value(x, wide=True) for x in data)
        return on_host(f, transfer, host, offsets, chosen, *data, shared=True)


@implements(texels.read)
def _read(view: _View, *place: Any) -> list[Vector]:
    return view.move("load", *place)


@implements(texels.write)
def _write(view: _View, store: Any, offsets: Vector, inside: Vector, dwords: Any) -> None:
    view.move("store", store, offsets, inside, *dwords)


@implements(texels.update)
def _update(view: _View, store: Any, offsets: Vector, inside: Vector, name: str, *data: Any) -> Any:
    return view.move(name, store, offsets, inside, data[0], data[-1])[0]


@implements(images.from_quad)
def _from_quad(x: Value, lane: int) -> Vector:
    return x.take(np.arange(x.f.lanes) & ~3 | lane, 1)


@lru_cache(maxsize=256)
def _specialise(
    access: Access, count: int, words: tuple[int, ...], lanes: int
) -> tuple[Compiled, texels.Store | None, bool]:
    """The code returns true if it has failed. It holds no address, so like images share it."""
    f = Function(Module(_LANES), f"i1 @unit({CONTEXT}, i64 %exchange, i64 %texels, i64 %extent)")
    exchange = Value(f, U64, False, "%exchange")
    with f.each(lanes // _LANES) as part:
        first = exchange + part * (4 * _LANES)
        mask = f.load(exchange + count * SLOT_BYTES + part * _LANES, BOOL, wide=True)
        view: Any = _View(f, mask)
        with f.when(f.any(mask)):
            operands = [f.load(first + at * SLOT_BYTES, U32, wide=True) for at in range(count)]
            found = [*access.unit(view, list(words), operands), *[0] * access.results]
            for slot, result in enumerate(found[: access.results], count + 1):
                f.store(first + slot * SLOT_BYTES, f.value(result, U32, wide=True))
    f.do("ret i1 false")
    assert not f.module.callbacks
    return compile_module(f.module, "unit"), view.store, view.writes
