"""Scalar loads."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.emulator.native.access import Transfer, region_near, with_host_address
from lanewise.emulator.native.builder import Function
from lanewise.emulator.translate.scalar_memory import buffer_extent, element_of
from lanewise.emulator.translate.step import Step
from lanewise.emulator.vector import I64, U32, U64, Type, Vector
from lanewise.isa.instruction import Reg


def load(step: Step, w: Any) -> None:
    f: Function = w.f
    (result,), (source, offset) = step.instruction.defs, step.instruction.uses[:2]
    element, dwords, first = element_of(step), step.dwords(result), step.register(source).first
    pointer = f.value(step.read(Reg(first), 8)(w))
    offset = f.value(step.read(offset)(w), I64) + step.modifiers.get("offset", 0)
    if step.name.startswith("s_buffer"):
        extent = buffer_extent(step, pointer.view(I64), f.value(w[first + 2]), element)
        (host,) = f.call(_in_buffer, element, len(dwords), *extent, offset & -element.itemsize)
    else:
        address = pointer.view(I64) + offset & -element.itemsize
        (host,) = f.call(_at_pointer, element.itemsize * len(dwords), address.view(U64))
    for at, dword in enumerate(dwords):
        step.write(dword)(w, f.load(host + 4 * at, element).astype(U32))


def _at_pointer(f: Function, size: int, address: Vector) -> list[Vector]:
    """Where the bytes can be read."""
    host = f.variable(f.field("exchange"))
    with_host_address(f, Transfer("load", size), address, 0, host.set)
    return [host.get()]


def _in_buffer(f: Function, element: Type, count: int, *operands: Vector) -> list[Vector]:
    base, size, offset = operands
    address, reach = (base + offset).view(U64), (count - 1) * element.itemsize
    start, host, limit = region_near(f, address, Transfer("load", element.itemsize))
    inside = (offset >= 0) & (offset + reach < size)
    inside &= (address - start < limit) & (address - start + reach < limit)
    found = f.variable(host + (address - start))
    with f.when(~inside, rarely=True):
        found.set(
            f.call(_partly_in_buffer, element, f.value(count, U64), *operands, inline=False)[0]
        )
    return [found.get()]


def _partly_in_buffer(f: Function, element: Type, *operands: Vector) -> list[Vector]:
    """A copy, with zeros for what is out of range."""
    (count, base, size, first), copy = operands, f.field("exchange")
    with f.each(count) as at:
        offset, value = first + at.view(I64) * 4, f.variable(np.zeros((), element))
        with f.when((offset >= 0) & (offset < size)):
            transfer, address = Transfer("load", element.itemsize), (base + offset).view(U64)
            with_host_address(
                f, transfer, address, 0, lambda host: value.set(f.load(host, element))
            )
        f.store(copy + at * 4, value.get())
    return [copy]
