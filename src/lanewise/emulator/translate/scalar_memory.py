"""Scalar loads, the scalar cache and the clock."""

from __future__ import annotations

import re

import numpy as np

from lanewise.emulator.memory import Array, Fault, Memory
from lanewise.emulator.translate.step import Binder, Reader, Run, Step, nothing
from lanewise.emulator.vector import I64, U32, U64, Type
from lanewise.emulator.waves import Waves
from lanewise.isa.instruction import Reg

_LOAD = re.compile(r"s_(?:buffer_)?load_(?:dword(?:x\d+)?|b96|([iu])(8|16))")


def element_of(step: Step) -> Type:
    match = _LOAD.fullmatch(step.name) or step.unsupported()
    return np.dtype(f"{match[1]}{int(match[2]) // 8}") if match[1] else U32


def buffer_extent(step: Step, word: Array, records: Array, element: Type) -> tuple[Array, Array]:
    """The address and size of a buffer, from its descriptor's first 64 bits and third dword."""
    stride_mask = 0 if step.target.generation == 8 else 0x3FFF  # GFX8 always counts bytes.
    return word & (1 << 48) - element.itemsize, records * np.maximum(word >> 48 & stride_mask, 1)


def bind(step: Step) -> Run:
    element = element_of(step)
    step.repeatable = False
    writers = [step.write(register) for register in step.dwords(step.instruction.defs[0])]
    load = (_buffer_load if "buffer" in step.name else _pointer_load)(step, element, len(writers))

    def run(w: Waves) -> None:
        try:
            values = load(w)
        except Fault as fault:
            fault.element = None if fault.element is None else fault.element * step.lanes
            raise
        for write, column in zip(writers, values.T.astype(U32, "C")[:, :, None], strict=True):
            write(w, column)

    return run


def _pointer_load(step: Step, element: Type, count: int) -> Reader:
    base, offset = (
        step.deciding(step.instruction.uses[0], 8),
        step.deciding(step.instruction.uses[1]),
    )
    immediate, dtype = step.modifiers.get("offset", 0), np.dtype((element, (count,)))

    def load(w: Waves) -> Array:
        addresses = base(w).view(I64) + offset(w) + immediate & -element.itemsize
        return _through_cache(step, w.batch.memory, addresses.reshape(-1), dtype)

    return load


def _buffer_load(step: Step, element: Type, count: int) -> Reader:
    """Each dword is checked against the descriptor's size. The offset does not wrap."""
    first = step.register(step.instruction.uses[0]).first
    pointer, records = step.deciding(Reg(first), 8), step.deciding(Reg(first + 2))
    offset = step.deciding(step.instruction.uses[1])
    step.reads |= 1 << first + 3
    within = step.modifiers.get("offset", 0) + 4 * np.arange(count)

    def load(w: Waves) -> Array:
        base, size = buffer_extent(step, pointer(w).view(I64), records(w), element)
        offsets = offset(w) + within & -element.itemsize
        inside = (offsets >= 0) & (offsets < size)
        addresses = base + offsets
        values = np.zeros(inside.shape, element)
        try:
            values[inside] = _through_cache(step, w.batch.memory, addresses[inside], element)
        except Fault as fault:
            fault.element = int(inside.nonzero()[0][fault.element or 0])
            raise
        return values

    return load


def _through_cache(step: Step, memory: Memory, addresses: Array, dtype: Type) -> Array:
    values = memory.gather(addresses, dtype)
    if memory.has_stores and not step.is_coherent:
        for region, chosen, offsets in memory.split(addresses, dtype.itemsize, store=False):
            if region.before_stores is not None:
                changed = region.before_stores.gather(offsets, dtype) != values[chosen]
                if changed.any():
                    raise Fault(
                        f"stale scalar cache: reads what a vector store has changed in "
                        f"'{region.name}' during this dispatch",
                        int(np.arange(len(addresses))[chosen][changed.nonzero()[0][0]]),
                    )
    return values


def _invalidate(step: Step) -> Run:
    step.repeatable = False
    return lambda w: w.batch.memory.forget_stores()


def _read_clock(step: Step) -> Run:
    """The clock counts the wave's instructions."""
    step.ends_block = True
    write = step.write(step.instruction.defs[0], 8)
    return lambda w: write(w, np.array([[w.steps]], U64))


BINDERS: dict[str, Binder] = {
    "s_dcache_inv": _invalidate,
    "s_dcache_inv_vol": _invalidate,
    "s_dcache_wb": lambda step: nothing,
    "s_dcache_wb_vol": lambda step: nothing,
    "s_gl1_inv": lambda step: nothing,
    "s_memtime": _read_clock,
    "s_memrealtime": _read_clock,
}
