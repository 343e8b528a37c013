"""Buffer, flat, global and scratch instructions."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from lanewise.emulator import atomics
from lanewise.emulator.translate import buffers, textures
from lanewise.emulator.translate.spaces import flat_indices, in_lds, in_scratch
from lanewise.emulator.translate.step import Binder, Reader, Run, Step, nothing
from lanewise.emulator.translate.transfer import (
    Locate,
    Piece,
    Width,
    bind_atomic,
    bind_load,
    bind_store,
)
from lanewise.emulator.vector import I64, U32, join
from lanewise.emulator.waves import (
    PRIVATE_APERTURE,
    SCRATCH_ADDRESS,
    SCRATCH_CONTENTS,
    SHARED_APERTURE,
    Waves,
)
from lanewise.isa.instruction import FLAT_SCRATCH, Operand, Reg
from lanewise.isa.opcodes import Format
from lanewise.isa.targets import Feature

_TRANSFER = re.compile(r"\w+?_(load|store)_([us]?)(byte|short|dword)(?:x(\d))?(_d16)?(_hi)?")
_ATOMIC = re.compile(r"\w+?_atomic_([a-z]+|add_f32|cond_sub_u32|sub_clamp_u32)(_x2)?")
_ATOMIC_NAMES = {"add_f32": "fadd", "cond_sub_u32": "cond_sub", "sub_clamp_u32": "csub"}
_BYTES = {"byte": 1, "short": 2, "dword": 4}


def bind_buffer(step: Step) -> Run:
    if "_format_" in step.name:
        return textures.bind_formatted(step)
    return _bind(step, buffers.locator, 0)


def bind_flat(step: Step) -> Run:
    return _bind(step, _FLAT_LOCATORS[step.opcode.format], 1)


def _bind(step: Step, locator: Callable[[Step, int], Locate], data_index: int) -> Run:
    if match := _TRANSFER.fullmatch(step.name):
        verb, sign, unit, count, d16, high = match.groups()
        size = _BYTES[unit] * int(count or 1)
        width = Width(size, sign == "s", (16 if high else 0) if d16 else None)
        if verb == "load":
            return bind_load(step, locator(step, size), width)
        data = step.dwords(step.instruction.uses[data_index])
        return bind_store(step, locator(step, size), width, data)
    match = _ATOMIC.fullmatch(step.name) or step.unsupported()
    operation = _ATOMIC_NAMES.get(match[1], match[1])
    if operation not in atomics.OPERATIONS:
        step.unsupported()
    size, first = 8 if match[2] else 4, step.register(step.instruction.uses[data_index])
    expected = Reg(first.first + size // 4) if match[1].endswith("cmpswap") else None
    return bind_atomic(step, locator(step, size), operation, size, first, expected)


def address_operands(step: Step) -> tuple[Operand, Operand, int]:
    uses = step.instruction.uses
    return uses[0], uses[-1], step.modifiers.get("offset", 0)


def _global_locator(step: Step, size: int) -> Locate:
    vector, scalar, immediate = address_operands(step)
    base = step.deciding(vector if scalar is None else scalar, 8)
    offset = step.deciding(None if scalar is None else vector)

    def locate(w: Waves) -> list[Piece]:
        addresses = base(w).view(I64) + immediate
        if scalar is not None:
            addresses = addresses + offset(w)
        return [Piece(w.batch.memory, w.active_lanes, w.of_active(addresses), 0, size)]

    return locate


def flat_scratch(step: Step) -> Reader:
    """Not recorded as a source: most flat accesses do not use it, and garbage in it is a stray."""
    step.keeps |= SCRATCH_CONTENTS
    if not step.target.has(Feature.SCRATCH_INSTS):  # It is a size, and an offset in 256 bytes.
        return lambda w: SCRATCH_ADDRESS + (w.registers[FLAT_SCRATCH + 1].astype(I64) << 8)
    return lambda w: join(w.registers[FLAT_SCRATCH + 1], w.registers[FLAT_SCRATCH])


def _scratch_locator(step: Step, size: int) -> Locate:
    vector, scalar, immediate = address_operands(step)
    base, lane_part, wave_part = flat_scratch(step), step.deciding(vector), step.deciding(scalar)

    def locate(w: Waves) -> list[Piece]:
        offsets = lane_part(w) + wave_part(w) + (immediate & 0xFFFFFFFF)
        return [in_scratch(w, w.active, base(w), offsets, size)]

    return locate


def _flat_locator(step: Step, size: int) -> Locate:
    """The register alone chooses the address space; the offset is added afterwards."""
    vector, _, immediate = address_operands(step)
    pointer, scratch_base = step.deciding(vector, 8), flat_scratch(step)

    def locate(w: Waves) -> list[Piece]:
        apertures, addresses = pointer(w) >> 32, pointer(w).view(I64) + immediate
        shared = w.active & (apertures == SHARED_APERTURE >> 32)
        private = w.active & (apertures == PRIVATE_APERTURE >> 32)
        lanes = flat_indices(w.active & ~shared & ~private)
        pieces = [Piece(w.batch.memory, lanes, addresses.reshape(-1)[lanes], 0, size)]
        if np.count_nonzero(shared):
            pieces.append(in_lds(step, w, shared, addresses.astype(U32), 0, size))
        if np.count_nonzero(private):
            pieces.append(in_scratch(w, private, scratch_base(w), addresses.astype(U32), size))
        return pieces

    return locate


_FLAT_LOCATORS = {
    Format.FLAT: _flat_locator,
    Format.GLOBAL: _global_locator,
    Format.SCRATCH: _scratch_locator,
}

# The emulator has no vector caches.
_CACHE_CONTROL = """buffer_gl0_inv buffer_gl1_inv buffer_wbinvl1 buffer_wbinvl1_vol
    buffer_wbinvl1_sc global_inv global_wb global_wbinv"""
BINDERS: dict[str, Binder] = dict.fromkeys(_CACHE_CONTROL.split(), lambda step: nothing)
