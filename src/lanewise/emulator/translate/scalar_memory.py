"""Scalar loads, the scalar cache and the clock."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.memory import Array, Fault, Memory
from lanewise.emulator.translate.step import Binder, Reader, Run, Step, nothing
from lanewise.emulator.vector import I64, U32, U64
from lanewise.emulator.waves import Waves
from lanewise.isa.instruction import Reg


def bind(step: Step) -> Run:
    if step.name.startswith("s_load_dword"):
        load = _pointer_load(step)
    elif step.name.startswith("s_buffer_load_dword"):
        load = _buffer_load(step)
    else:
        step.unsupported()
    step.repeatable = False
    writers = [step.write(register) for register in step.dwords(step.instruction.defs[0])]

    def run(w: Waves) -> None:
        try:
            values = load(w)
        except Fault as fault:
            fault.element = None if fault.element is None else fault.element * step.lanes
            raise
        for write, column in zip(writers, values.T.copy()[:, :, None], strict=True):
            write(w, column)

    return run


def _pointer_load(step: Step) -> Reader:
    base, offset = (
        step.deciding(step.instruction.uses[0], 8),
        step.deciding(step.instruction.uses[1]),
    )
    immediate = step.modifiers.get("offset", 0)
    dtype = np.dtype((U32, (step.register(step.instruction.defs[0]).size,)))

    def load(w: Waves) -> Array:
        addresses = base(w).view(I64) + offset(w) + immediate & ~3
        return _through_cache(step, w.batch.memory, addresses.reshape(-1), dtype)

    return load


def _buffer_load(step: Step) -> Reader:
    """Each dword is checked against the descriptor's size. The offset does not wrap."""
    first = step.register(step.instruction.uses[0]).first
    pointer, records = step.deciding(Reg(first), 8), step.deciding(Reg(first + 2))
    offset = step.deciding(step.instruction.uses[1])
    step.reads |= 1 << first + 3
    count = step.register(step.instruction.defs[0]).size
    within = step.modifiers.get("offset", 0) + 4 * np.arange(count)

    def load(w: Waves) -> Array:
        word = pointer(w).view(I64)
        offsets = offset(w) + within & ~3
        inside = (offsets >= 0) & (offsets < records(w) * np.maximum(word >> 48 & 0x3FFF, 1))
        addresses = (word & (1 << 48) - 4) + offsets
        values = np.zeros(inside.shape, U32)
        try:
            values[inside] = _through_cache(step, w.batch.memory, addresses[inside], U32)
        except Fault as fault:
            fault.element = int(inside.nonzero()[0][fault.element or 0])
            raise
        return values

    return load


def _through_cache(
    step: Step, memory: Memory, addresses: Array, dtype: np.dtype[np.generic]
) -> Array:
    values = memory.gather(addresses, dtype)
    if memory.has_stores and not step.modifiers.get("glc"):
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
    "s_gl1_inv": lambda step: nothing,
    "s_memtime": _read_clock,
    "s_memrealtime": _read_clock,
}
