"""Dead code elimination by mark and sweep, so that dead cycles of phis go too.

Needs nothing. Guarantees that every instruction has an effect or feeds one. Keeps the CFG.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Inst, Value
from lanewise.passes.context import PassContext


def has_effect(inst: Inst) -> bool:
    """Whether it must stay even though nothing uses its value."""
    op = inst.op
    if op.writes or op.ends_block or op is ops.PARAMETER:
        return True
    return op.reads and inst.attr.volatile


def remove_dead_code(function: Function, context: PassContext) -> bool:
    everything = function.listed()
    pending: list[Value] = [inst for inst in everything if not inst.op.pure and has_effect(inst)]
    live = set(pending)
    for value in pending:
        for arg in value.args:
            if arg not in live:
                live.add(arg)
                pending.append(arg)
    dead = [inst for inst in everything if inst not in live]
    for inst in dead:
        inst.erase()
    return bool(dead)


def erase_if_unused(inst: Inst) -> list[Inst]:
    """Erase `inst` and whatever only it kept alive. Gives the survivors that lost a user."""
    survivors = []
    pending = [inst]
    while pending:
        inst = pending.pop()
        if inst.erased:
            continue
        if inst.users or has_effect(inst):
            survivors.append(inst)
        else:
            pending += [arg for arg in inst.args if isinstance(arg, Inst)]
            inst.erase()
    return survivors
