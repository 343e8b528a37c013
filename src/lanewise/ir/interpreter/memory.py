"""Steps for addresses, loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Final

from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space
from lanewise.ir.interpreter.arithmetic import each_lane
from lanewise.ir.interpreter.state import (
    PRIVATE_REGION,
    SHARED_REGION,
    Dispatch,
    Fault,
    Frame,
    Lanes,
    Step,
    Wave,
)
from lanewise.ir.nodes import Inst
from lanewise.ir.signatures import ATOMIC_OPS, results
from lanewise.ir.types import B32, Type

_APERTURES: Final = {Space.SHARED: SHARED_REGION, Space.PRIVATE: PRIVATE_REGION}

Locator = Callable[[Wave, int, Any], tuple[bytearray, int]]


def _locator(access: Access, size: int, dispatch: Dispatch) -> Locator:
    """Finds the storage and offset that a lane's pointer reaches. Only buffers may overrun."""
    space, offset, mask = access.space, access.offset, access.space.pointer.mask
    if space is Space.BUFFER:
        return lambda _, __, pointer: (pointer[0], pointer[1] + offset & B32.mask)
    aperture, is_generic = _APERTURES.get(space), space is Space.GENERIC
    is_argument = space is Space.ARGUMENT

    def locate(wave: Wave, lane: int, pointer: int) -> tuple[bytearray, int]:
        address = pointer + offset & mask
        region, at = address >> 32, address & 0xFFFFFFFF
        window = region if is_generic else aperture
        if window == PRIVATE_REGION:
            data = wave.private[lane]
        elif window == SHARED_REGION:
            data = wave.shared
        else:
            data = dispatch.arguments if is_argument else dispatch.regions.get(region, bytearray())
        if at + size > len(data):
            raise Fault(f"lane {lane} has a stray {space} address, {address:#x}")
        return data, at

    return locate


def _spans(types: Sequence[Type]) -> list[tuple[int, int]]:
    ends = list(accumulate(type.size for type in types))
    return list(zip([0, *ends], ends, strict=False))


def _load(inst: Inst, dispatch: Dispatch) -> Step:
    locate, spans = _locator(inst.attr, inst.type.size, dispatch), _spans(results(inst.type))
    size, is_tuple = inst.type.size, bool(inst.type.members)

    def step(frame: Frame, lanes: Lanes) -> None:
        result, pointers, wave = frame[inst], frame[inst.args[0]], frame.wave
        for lane in lanes:
            data, at = locate(wave, lane, pointers[lane])
            if is_tuple:
                result[lane] = [_read(data, at + start, at + end) for start, end in spans]
            else:
                result[lane] = _read(data, at, at + size)

    return step


def _read(data: bytearray, start: int, end: int) -> int:
    return int.from_bytes(data[start:end], "little") if end <= len(data) else 0


def _write(data: bytearray, start: int, end: int, bits: int) -> None:
    if end <= len(data):
        data[start:end] = bits.to_bytes(end - start, "little")


def _store(inst: Inst, dispatch: Dispatch) -> Step:
    pointer, *values = inst.args
    spans = _spans([value.type for value in values])
    locate = _locator(inst.attr, spans[-1][1], dispatch)

    def step(frame: Frame, lanes: Lanes) -> None:
        pointers, wave = frame[pointer], frame.wave
        parts = [(*span, frame[value]) for span, value in zip(spans, values, strict=True)]
        for lane in lanes:
            data, at = locate(wave, lane, pointers[lane])
            for start, end, column in parts:
                _write(data, at + start, at + end, column[lane])

    return step


def atomic_result(operation: str, width: int, old: int, data: Sequence[int]) -> int:
    if operation == "exchange":
        return data[0]
    if operation == "compare_exchange":
        return data[1] if old == data[0] else old
    return ops.evaluate(ATOMIC_OPS[operation], width, (width, width), (old, data[0]), False)


def _atomic(inst: Inst, dispatch: Dispatch) -> Step:
    size = inst.type.size
    locate = _locator(inst.attr, size, dispatch)

    def step(frame: Frame, lanes: Lanes) -> None:
        for lane in lanes:
            pointer, *operands = [frame[arg][lane] for arg in inst.args]
            data, at = locate(frame.wave, lane, pointer)
            old = frame[inst][lane] = _read(data, at, at + size)
            _write(data, at, at + size, atomic_result(inst.attr.operation, 8 * size, old, operands))

    return step


def _address(inst: Inst, dispatch: Dispatch) -> Step:
    def step(frame: Frame, lanes: Lanes) -> None:
        address = frame.addresses.get(inst.attr) or dispatch.addresses[inst.attr]
        frame[inst] = [address] * dispatch.wave_size

    return step


def _resource(inst: Inst, dispatch: Dispatch) -> Step:
    bound = dispatch.resources.get(inst.attr.binding, ())

    def handle(index: int) -> Any:
        # The op is pure, so a bad index must not fault: it gives an empty buffer.
        resource = bound[index] if index < len(bound) else bytearray()
        return (resource, 0) if isinstance(resource, bytearray) else resource

    return each_lane(inst, handle)


def _space_cast(inst: Inst, _: Dispatch) -> Step:
    base = _APERTURES.get(inst.attr.source, 0) << 32
    return each_lane(inst, lambda pointer: (base | pointer) & inst.type.mask)


def _in_space(inst: Inst, _: Dispatch) -> Step:
    if inst.attr in _APERTURES:
        return each_lane(inst, lambda pointer: int(pointer >> 32 == _APERTURES[inst.attr]))
    return each_lane(inst, lambda pointer: int(pointer >> 32 not in _APERTURES.values()))


MEMORY_STEPS: Final[dict[ops.Op, Callable[[Inst, Dispatch], Step]]] = {
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.ATOMIC: _atomic,
    ops.ADDRESS: _address,
    ops.RESOURCE: _resource,
    ops.SPACE_CAST: _space_cast,
    ops.IN_SPACE: _in_space,
    ops.BUFFER_SIZE: lambda inst, _: each_lane(inst, lambda pointer: len(pointer[0])),
    ops.FENCE: lambda _, __: lambda frame, lanes: None,
}
