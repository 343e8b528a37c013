"""Walks a function in layout order, and gives each instruction to its handler."""

from __future__ import annotations

from lanewise.backend.gcn.select import (
    arrays,
    calls,
    conditions,
    floats,
    graphics,
    images,
    integers,
    lanes,
    memory,
    widths,
)
from lanewise.backend.gcn.select.control import Control
from lanewise.backend.gcn.select.selector import Selector
from lanewise.errors import InternalError
from lanewise.ir import ops

_HANDLERS = {
    op: handler
    for family in (
        arrays,
        calls,
        conditions,
        floats,
        graphics,
        images,
        integers,
        lanes,
        memory,
        widths,
    )
    for op, handler in family.HANDLERS.items()
}


def select_instructions(s: Selector) -> None:
    control = Control(s)
    for block in s.plan.layout.order:
        control.open(block)
        for inst in block.listed():
            if inst.op is ops.PHI or inst.op.ends_block:
                continue
            if inst.op not in _HANDLERS:
                raise InternalError(f"no instruction for `{inst.op}`", inst.location)
            s.source = inst
            s.define(inst, _HANDLERS[inst.op](s, inst))
        control.close(block)
