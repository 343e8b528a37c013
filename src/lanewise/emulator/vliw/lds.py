"""The LDS instructions. What they return enters the queues A and B, for later packets to pop."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.emulator.vector import I8, I16, U8, U16, U32, Type, Vector, cast
from lanewise.emulator.vliw.buffers import check_alignment
from lanewise.emulator.vliw.machine import Machine, Space, unsupported
from lanewise.emulator.vliw.operands import Clause, enabled_lanes
from lanewise.isa.vliw.alu import Alu

# By the name that LDS and RAT instructions share.
ATOMICS = {
    **{name: name.lower() for name in ("ADD", "SUB", "RSUB", "AND", "OR", "XOR", "INC", "DEC")},
    "MIN_INT": "smin",
    "MAX_INT": "smax",
    "MIN_UINT": "umin",
    "MAX_UINT": "umax",
    "XCHG": "swap",
    "MSKOR": "mskor",
}
_SWAPS = {
    "CMP_STORE": "cmpswap",
    "CMP_XCHG": "cmpswap",
    "CMP_STORE_SPF": "fcmpswap",
    "CMP_XCHG_SPF": "fcmpswap",
}
_NARROW = {"BYTE": I8, "UBYTE": U8, "SHORT": I16, "USHORT": U16}

# Takes the sources and the enabled lanes, and gives what is returned.
_Access = Callable[[Machine, list[Vector], Vector], list[Vector]]


def returned(opcode: str) -> int:
    """How many values an instruction returns: the first to queue A, and the second to B."""
    if not (opcode.startswith("LDS_") and opcode.endswith("_RET")):
        return 0
    return 2 if opcode.endswith(("2_RET", "_REL_RET")) else 1


def access_of(opcode: str) -> str:
    return "writes" if "WRITE" in opcode else "reads" if "READ" in opcode else "updates"


def bind(alu: Alu, clause: Clause) -> Callable[[Machine, list[Vector]], None]:
    access = _access(alu.opcode.removeprefix("LDS_").removesuffix("_RET"), 4 * alu.lds_offset)
    latches = [clause.push(queue) for queue in range(returned(alu.opcode))]

    def run(w: Machine, sources: list[Vector]) -> None:
        for latch, value in zip(latches, access(w, sources, enabled_lanes(w, alu)), strict=False):
            w.put(latch, value)

    return run


def _access(name: str, apart: int) -> _Access:
    width, _, action = name.partition("_")
    if width in _NARROW:
        if action == "READ":
            return lambda w, s, on: [_read(w, s[0], on, _NARROW[width])]
        return lambda w, s, on: _write(w, [(s[0], cast(s[1], _NARROW[width]))], on)
    if name in ATOMICS:
        return lambda w, s, on: [_update(w, s[0], ATOMICS[name], s[1:], on)]
    if name in _SWAPS:
        return lambda w, s, on: [_update(w, s[0], _SWAPS[name], [s[2], s[1]], on)]
    plain: dict[str, _Access] = {
        "READ": lambda w, s, on: [_read(w, s[0], on)],
        "READ2": lambda w, s, on: [_read(w, s[0], on), _read(w, s[1], on)],
        "READ_REL": lambda w, s, on: [_read(w, s[0], on), _read(w, s[0] + apart, on)],
        "WRITE": lambda w, s, on: _write(w, [(s[0], s[1])], on),
        "WRITE_REL": lambda w, s, on: _write(w, [(s[0], s[1]), (s[0] + apart, s[2])], on),
        "READWRITE": lambda w, s, on: [_read(w, s[0], on), *_write(w, [(s[1], s[2])], on)],
    }
    return plain.get(name) or unsupported(f"LDS_{name}")


def _address(w: Machine, address: Vector, size: int, enabled: Vector) -> Vector:
    address = w.defined(address, enabled, "an address")
    check_alignment(w, address, size, enabled, "LDS access")
    return address


def _read(w: Machine, address: Vector, enabled: Vector, dtype: Type = U32) -> Vector:
    address = _address(w, address, dtype.itemsize, enabled)
    return cast(w.load(Space.LDS, address, dtype, 1, enabled)[0], U32)


def _write(w: Machine, stores: list[tuple[Vector, Vector]], enabled: Vector) -> list[Vector]:
    for address, value in stores:
        w.store(Space.LDS, _address(w, address, value.itemsize, enabled), [value], enabled)
    return []


def _update(
    w: Machine, address: Vector, operation: str, data: list[Vector], enabled: Vector
) -> Vector:
    data = [w.defined(value, enabled, "an atomic's operand") for value in data]
    return w.update(Space.LDS, _address(w, address, 4, enabled), operation, data, enabled)
