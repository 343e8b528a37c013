"""The DS instructions that touch the local data share."""

from __future__ import annotations

import re

import numpy as np

from lanewise.emulator import atomics
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.translate.spaces import in_lds
from lanewise.emulator.translate.step import Reader, Run, Step
from lanewise.emulator.translate.transfer import (
    Locate,
    Piece,
    Width,
    bind_atomic,
    bind_load,
    bind_store,
)
from lanewise.emulator.vector import I64, U32
from lanewise.emulator.waves import Waves
from lanewise.isa.instruction import M0, Reg
from lanewise.isa.targets import Feature

_TRANSFER = re.compile(r"ds_(read|write)(2|2st64|_addtid)?_([biu])(\d+)(_d16)?(_hi)?")
_ATOMIC = re.compile(r"ds_([a-z]+|cond_sub|sub_clamp)(?:_rtn)?_([biuf])(32|64)")
_ATOMIC_NAMES = {
    "add f": "fadd",
    "min i": "smin",
    "max i": "smax",
    "min u": "umin",
    "max u": "umax",
    "min f": "fmin",
    "max f": "fmax",
    "wrxchg b": "swap",
    "cmpst b": "cmpswap",
    "cmpst f": "fcmpswap",
    "cmpstore b": "cmpswap",
    "cmpstore f": "fcmpswap",
    "sub_clamp u": "csub",
}


def bind(step: Step) -> Run:
    if step.modifiers.get("gds"):
        step.unsupported("the global data share")
    if match := _TRANSFER.fullmatch(step.name):
        return _bind_transfer(step, *match.groups(""))
    match = _ATOMIC.fullmatch(step.name) or step.unsupported()
    return _bind_atomic(step, *match.groups(""))


def _locator(step: Step, address: Reader, offsets: list[int], size: int) -> Locate:
    """The sum of address and offset wraps at 32 bits."""
    limit = step.deciding(Reg(M0)) if step.target.has(Feature.LDS_NEEDS_M0) else None
    step.places = address, offsets

    def locate(w: Waves) -> list[Piece]:
        base = address(w)
        if limit:
            beyond = w.active & exceeds_m0(
                step.target.generation, base, max(offsets), size, limit(w)
            )
            if beyond.any():
                raise beyond_m0(int(beyond.argmax()))
        return [
            in_lds(step, w, w.active, base + offset, index * size, size)
            for index, offset in enumerate(offsets)
        ]

    return locate


def exceeds_m0(generation: int, base: Array, offset: Array, size: int, m0: Array) -> Array:
    """GFX6 checks the address before it adds the offset, so that sum must not wrap."""
    start = base.astype(I64) if generation == 6 else base
    return (start + offset).astype(I64) + size > m0


def beyond_m0(lane: int) -> Fault:
    return Fault("stray LDS access: beyond the limit in M0", lane)


def _lane_address(step: Step) -> Reader:
    base, within = step.deciding(Reg(M0)), 4 * np.arange(step.lanes, dtype=U32)
    return lambda w: (base(w) & 0xFFFF) + within


def _bind_transfer(
    step: Step, verb: str, form: str, kind: str, bits: str, d16: str, hi: str
) -> Run:
    size, uses = int(bits) // 8, list(step.instruction.uses)
    address = _lane_address(step) if form == "_addtid" else step.deciding(uses.pop(0))
    if form.startswith("2"):
        stride = size * (64 if form == "2st64" else 1)
        offsets = [step.modifiers.get(name, 0) * stride for name in ("offset0", "offset1")]
    else:
        offsets = [step.modifiers.get("offset", 0)]
    locate = _locator(step, address, offsets, size)
    width = Width(size * len(offsets), kind == "i", (16 if hi else 0) if d16 else None)
    if verb == "read":
        return bind_load(step, locate, width)
    return bind_store(step, locate, width, [dword for use in uses for dword in step.dwords(use)])


def _bind_atomic(step: Step, name: str, kind: str, bits: str) -> Run:
    operation, size = _ATOMIC_NAMES.get(f"{name} {kind}", name), int(bits) // 8
    if operation not in atomics.OPERATIONS:
        step.unsupported()
    address, *data = map(step.register, step.instruction.uses)
    if name == "cmpst":  # Alone among the swaps, it takes the expected value first.
        data.reverse()
    locate = _locator(step, step.deciding(address), [step.modifiers.get("offset", 0)], size)
    return bind_atomic(step, locate, operation, size, data[0], data[-1])
