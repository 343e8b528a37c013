"""Removes machine instructions whose results nothing needs, and those that selection absorbed."""

from __future__ import annotations

from lanewise.backend.gcn.mir import MFunction, MInst, Temp
from lanewise.isa.instruction import SCC


def remove_dead_code(function: MFunction) -> None:
    writers: dict[Temp, list[MInst]] = {}
    scc_writer: dict[MInst, MInst] = {}
    pending = []
    latest_scc = None
    for inst in function.instructions():
        for temp in inst.writes:
            writers.setdefault(temp, []).append(inst)
        if inst.opcode:
            if latest_scc and SCC in inst.opcode.reads:
                scc_writer[inst] = latest_scc
            if SCC in inst.opcode.writes:
                latest_scc = inst
        if inst.effect:
            pending.append(inst)
    live = set(pending)
    while pending:
        inst = pending.pop()
        needed = [scc_writer[inst]] if inst in scc_writer else []
        for temp in inst.reads:
            if temp in writers:
                needed += writers.pop(temp)
        for writer in needed:
            if writer not in live:
                live.add(writer)
                pending.append(writer)
    for block in function.blocks:
        kept: list[MInst] = []
        for inst in block.instructions:
            if inst in live:
                kept.append(inst)
            elif kept and not inst.glued:
                kept[-1].glued = False
        block.instructions = kept
