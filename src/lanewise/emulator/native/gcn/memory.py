"""Where each family of memory instructions finds its bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lanewise.emulator.native import access, local
from lanewise.emulator.native.access import Transfer, lane_numbers
from lanewise.emulator.native.builder import Function
from lanewise.emulator.translate import buffers, lds, spaces, vmem
from lanewise.emulator.translate.step import Step
from lanewise.emulator.vector import I64, U32, U64, Vector, join
from lanewise.emulator.waves import PRIVATE_APERTURE, SCRATCH_ADDRESS, SHARED_APERTURE
from lanewise.isa.instruction import M0, Reg
from lanewise.isa.opcodes import Format
from lanewise.isa.targets import Feature

Wave = Any  # A `TracedWave`, which the instructions' readers take for `Waves`.


class Rules(NamedTuple):
    checks: bool
    workgroup_processor: bool


def move(step: Step, w: Wave, rules: Rules) -> None:
    assert step.movement
    operation, size, sources, results = step.movement
    data = [w.spread(read(w)) for read in sources]
    values = _FAMILIES[step.opcode.format](step, w, rules, Transfer(operation, size), data)
    for write, value in zip(results, values, strict=False):
        write(w, value)


def _address(f: Function, value: Vector) -> Vector:
    return f.value(value, U64)


def _global(step: Step, w: Wave, _: Rules, transfer: Transfer, data: list[Vector]) -> list[Vector]:
    f: Function = w.f
    vector, scalar, immediate = vmem.address_operands(step)
    if scalar is None:
        low, high = (w.spread(step.read(dword)(w)) for dword in step.dwords(vector))
        add = _address(f, immediate)
        return f.call(access.at_addresses, transfer, low, high, add, w.active, *data)
    base, offsets = step.read(scalar, 8)(w) + _address(f, immediate), step.read(vector)(w)
    return f.call(access.at_offsets, transfer, base, w.spread(offsets), w.active, *data)


# LDS.


def _lds(step: Step, w: Wave, rules: Rules, whole: Transfer, data: list[Vector]) -> list[Vector]:
    assert step.places
    f: Function = w.f
    base, offsets = w.spread(step.places[0](w)), step.places[1]
    transfer, share = whole._replace(size=whole.size // len(offsets)), len(data) // len(offsets)
    if step.target.has(Feature.LDS_NEEDS_M0):
        furthest, m0 = f.value(max(offsets), U32), f.value(w[M0])
        f.call(_check_m0, step.target.generation, transfer.size, base, furthest, m0, w.active)
    aligns, values = _aligns(step, rules, transfer), []
    for index, offset in enumerate(offsets):
        part = data[index * share : (index + 1) * share]
        values += f.call(_in_lds, transfer, rules.checks, aligns, base + offset, w.active, *part)
    return values


def _aligns(step: Step, rules: Rules, transfer: Transfer) -> bool:
    return rules.checks and spaces.needs_alignment(step, transfer.size, rules.workgroup_processor)


def _check_m0(f: Function, generation: int, size: int, *operands: Vector) -> list[Vector]:
    base, offset, m0, mask = operands
    usual = (m0 == 0xFFFFFFFF) & (offset < 1 << 31) & ~f.any(mask & (base >= 1 << 30))
    with f.when(~usual):
        f.fail_if(mask & lds.exceeds_m0(generation, base, offset, size, m0), lds.beyond_m0)
    return []


def _in_lds(
    f: Function, transfer: Transfer, checks: bool, aligns: bool, *operands: Vector
) -> list[Vector]:
    offsets, mask = operands[:2]
    values = local.in_lds(f, transfer, checks, *operands)
    if aligns:
        misaligned = offsets & (1 << (transfer.size - 1).bit_length()) - 1 != 0
        f.fail_if(mask & misaligned, spaces.misaligned_lds, transfer.size, offsets)
    return values


# Scratch.


def _in_scratch(f: Function, transfer: Transfer, base: Vector, *operands: Vector) -> list[Vector]:
    """`base` is the wave's address, which counts the bytes of all its lanes."""
    wave = f.field("group") * f.field("waves_per_group") + f.field("index")
    own = SCRATCH_ADDRESS + wave * f.field("scratch_stride")
    from_wave = base.view(I64) - own.view(I64)
    f.fail_if(operands[1] & (from_wave % (4 * f.lanes) != 0), spaces.crooked_scratch)
    return local.in_scratch(f, transfer, from_wave // f.lanes, *operands)


def _scratch(step: Step, w: Wave, _: Rules, transfer: Transfer, data: list[Vector]) -> list[Vector]:
    f: Function = w.f
    vector, scalar, immediate = vmem.address_operands(step)
    offsets = step.read(vector)(w) + step.read(scalar)(w) + (immediate & 0xFFFFFFFF)
    base = _address(f, vmem.flat_scratch(step)(w))
    return f.call(_in_scratch, transfer, base, w.spread(offsets), w.active, *data)


# Flat addresses.


def _flat(
    step: Step, w: Wave, rules: Rules, transfer: Transfer, data: list[Vector]
) -> list[Vector]:
    f: Function = w.f
    vector, _, immediate = vmem.address_operands(step)
    low, high = (w.spread(step.read(dword)(w)) for dword in step.dwords(vector))
    scratch, add = _address(f, vmem.flat_scratch(step)(w)), _address(f, immediate)
    lds_rules = rules.checks, _aligns(step, rules, transfer)
    return f.call(_in_any_space, transfer, lds_rules, scratch, low, high, add, w.active, *data)


def _in_any_space(
    f: Function, transfer: Transfer, lds_rules: tuple[bool, bool], *operands: Vector
) -> list[Vector]:
    _, low, high, add, mask, *data = operands
    return f.choose(
        f.any(mask & (high >= SHARED_APERTURE >> 32)),
        lambda: f.call(_in_apertures, transfer, lds_rules, *operands, inline=False),
        lambda: access.at_addresses(f, transfer, low, high, add, mask, *data),
        rarely=True,
    )


def _in_apertures(
    f: Function, transfer: Transfer, lds_rules: tuple[bool, bool], *operands: Vector
) -> list[Vector]:
    scratch, low, high, add, mask, *data = operands
    shared, private = (mask & (high == at >> 32) for at in (SHARED_APERTURE, PRIVATE_APERTURE))
    offsets, others = low + add.astype(U32), mask & ~shared & ~private
    parts = (
        f.call(access.anywhere, transfer, join(high, low) + add, others, *data, inline=False),
        _in_lds(f, transfer, *lds_rules, offsets, shared, *data),
        _in_scratch(f, transfer, scratch, offsets, private, *data),
    )
    return [a | b | c for a, b, c in zip(*parts, strict=True)]


# Buffers.


def _buffer(step: Step, w: Wave, _: Rules, transfer: Transfer, data: list[Vector]) -> list[Vector]:
    f: Function = w.f
    operands, generation = buffers.read_operands(step), step.target.generation
    words = [f.value(read(w)) for read in operands.descriptor]
    offset, scalar_offset = w.spread(operands.offset(w)), f.value(operands.scalar_offset(w))
    if step.modifiers.get("addr64"):
        first = step.register(step.instruction.uses[-3]).first
        pointer = w.spread(step.read(Reg(first), 8)(w)) + offset
        low, high = pointer.astype(U32), (pointer >> 32).astype(U32)
        add = join(words[1] & 0xFFFF, words[0]) + scalar_offset
        return f.call(access.at_addresses, transfer, low, high, add, w.active, *data)
    index = w.spread(operands.element(w)) if step.modifiers.get("idxen") else None
    place = (*words, index, offset, scalar_offset)
    return f.call(_in_buffer, transfer, generation, *place, w.active, *data)


def _in_buffer(f: Function, transfer: Transfer, generation: int, *operands: Vector) -> list[Vector]:
    """The usual case: no swizzle, and each lane's bytes are all in range or all out of it."""
    layout = buffers.layout_of(generation, [word.astype(I64) for word in operands[:4]])
    index, offset, scalar_offset, mask, *data = operands[4:]
    end = layout.end(generation, 0 if index is None else index, scalar_offset)
    whole, begun = (
        mask & (offset < np.clip(end - (size - 1), 0, 0xFFFFFFFF).astype(U32))
        for size in (transfer.size, transfer.item.itemsize)
    )
    base = (layout.base + scalar_offset).view(U64)

    def usual() -> list[Vector]:
        if index is None:
            return access.at_offsets(f, transfer, base, offset, whole, *data)
        within = index * layout.stride + offset
        low, high = within.astype(U32), (within >> 32).astype(U32)
        return access.at_addresses(f, transfer, low, high, base, whole, *data)

    return f.choose(
        layout.adds_lane | (layout.interleaved != 0) | f.any(begun & ~whole),
        lambda: f.call(_in_unusual_buffer, transfer, generation, *operands, inline=False),
        usual,
        rarely=True,
    )


def _in_unusual_buffer(
    f: Function, transfer: Transfer, generation: int, *operands: Vector
) -> list[Vector]:
    layout = buffers.layout_of(generation, [word.astype(I64) for word in operands[:4]])
    given, offset, scalar_offset, mask, *data = operands[4:]
    base = layout.base + scalar_offset

    def scratch() -> list[Vector]:
        wrong = (layout.interleaved != f.lanes) | (given is not None)
        f.fail_if(wrong, buffers.uninterleaved_scratch)
        return _in_scratch(f, transfer, base, offset, mask, *data)

    def by_item() -> list[Vector]:
        index = lane_numbers(f) * layout.adds_lane + (0 if given is None else given)
        room = layout.end(generation, index, scalar_offset) - offset
        unit, values = transfer._replace(size=transfer.item.itemsize), []
        for at in range(transfer.items):
            start = offset.astype(I64) + at * unit.size
            swizzled = layout.swizzled_position(index, start)
            position = np.where(layout.interleaved != 0, swizzled, index * layout.stride + start)
            addresses, inside = (base + position).astype(U64), room >= (at + 1) * unit.size
            part = data if transfer.is_atomic else data[at : at + 1]
            values += f.call(access.anywhere, unit, addresses, mask & inside, *part, inline=False)
        return values

    is_scratch = layout.adds_lane & (layout.base >> 47 == SCRATCH_ADDRESS >> 47)
    return f.choose(is_scratch, scratch, by_item)


_FAMILIES: dict[Format, Callable[[Step, Wave, Rules, Transfer, list[Vector]], list[Vector]]] = {
    Format.GLOBAL: _global,
    Format.DS: _lds,
    Format.SCRATCH: _scratch,
    Format.FLAT: _flat,
    Format.MUBUF: _buffer,
}
