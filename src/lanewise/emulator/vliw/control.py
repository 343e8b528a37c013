"""Translates what the control-flow instructions do to the execute mask and the stack.

A frame's place on the stack is known at each instruction, so it is simply two latches. A lane
that leaves a loop, or an iteration, is removed from the frames that were pushed inside it.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.emulator.vector import Vector
from lanewise.emulator.vliw.listing import Setup
from lanewise.emulator.vliw.machine import (
    NEXT_ACTIVE,
    OUTSIDE_QUADS,
    STACK,
    VALID,
    Machine,
    Run,
    register,
    unsupported,
    whole_quads,
)
from lanewise.emulator.vliw.stack import LOOP, POPS_AFTER, PUSH, Frames
from lanewise.isa.vliw.control import AluClause, Condition, FetchClause, Flow

Lanes = Callable[[Machine], Vector]


def saved(depth: int) -> int:
    """The latch of the lanes that were active when the frame above `depth` others was pushed."""
    return STACK + 2 * depth


def _continued(depth: int) -> int:
    return saved(depth) + 1


def _push(w: Machine, frames: Frames) -> None:
    w.put(saved(len(frames)), w.active)


def _pop(w: Machine, frames: Frames, count: int) -> None:
    if count:
        w.activate(w.get(saved(len(frames) - count)))


def _invert(w: Machine, frames: Frames) -> None:
    w.activate(w.get(saved(len(frames) - 1)) & ~w.active)


def _leave(w: Machine, frames: Frames, lanes: Vector, continues: bool) -> None:
    loop = frames.rindex(LOOP)
    for depth in range(loop + 1, len(frames)):
        w.put(saved(depth), w.get(saved(depth)) & ~lanes)
    if continues:
        w.put(_continued(loop), w.get(_continued(loop)) | lanes)
    w.activate(w.active & ~lanes)


def _start_loop(w: Machine, frames: Frames) -> None:
    _push(w, frames)
    w.put(_continued(len(frames)), w.active & False)


def _end_iteration(w: Machine, frames: Frames) -> None:
    latch = _continued(len(frames) - 1)
    w.activate(w.active | w.get(latch))
    w.put(latch, w.active & False)


def bind_flow(flow: Flow, frames: Frames) -> Run:
    name = flow.opcode
    if flow.condition is not Condition.ACTIVE:
        unsupported(f"the condition {flow.condition.name}")
    actions: dict[str, Run] = {
        **dict.fromkeys(("NOP", "END", "WAIT_ACK", "JUMP"), lambda w: None),
        "PUSH": lambda w: _push(w, frames),
        "POP": lambda w: _pop(w, frames, flow.pop_count),
        "ELSE": lambda w: _invert(w, frames),
        "LOOP_START_DX10": lambda w: _start_loop(w, frames),
        "LOOP_END": lambda w: _end_iteration(w, frames),
        "LOOP_BREAK": lambda w: _leave(w, frames, w.active, continues=False),
        "LOOP_CONTINUE": lambda w: _leave(w, frames, w.active, continues=True),
        "KILL": lambda w: w.put(VALID, w.get(VALID) & ~w.active),
    }
    return actions.get(name) or unsupported(name)


def deciding_lanes(flow: Flow, frames: Frames) -> Lanes:
    """LOOP_END jumps if any of these is set, and the other instructions if none is."""
    loop = len(frames.rstrip(PUSH))
    leaves = flow.opcode in ("LOOP_BREAK", "LOOP_CONTINUE") and loop < len(frames)

    def lanes(w: Machine) -> Vector:
        remaining = w.get(saved(loop)) if leaves else w.active
        return remaining & w.get(VALID) if flow.valid_pixel_mode else remaining

    return lanes


def _updates_mask(clause: AluClause | FetchClause) -> bool:
    packets = clause.packets if isinstance(clause, AluClause) else []
    return any(alu.update_exec_mask for packet in packets for alu in packet.instructions)


def may_change_mask(item: object) -> bool:
    if isinstance(item, AluClause | FetchClause):
        return item.whole_quad_mode or _updates_mask(item) or item.opcode.endswith("_AFTER")
    return isinstance(item, Flow) and item.opcode not in ("NOP", "END", "WAIT_ACK")


def bind_clause_start(clause: AluClause | FetchClause, frames: Frames) -> Run:
    if clause.opcode in ("ALU_REACTIVATE_BEFORE", "ALU_VALID_PIXEL_MODE"):
        unsupported(clause.opcode)
    updates_mask = _updates_mask(clause)

    def run(w: Machine) -> None:
        if clause.opcode == "ALU_PUSH_BEFORE":
            _push(w, frames)
        if updates_mask:
            w.put(NEXT_ACTIVE, w.active)
        if clause.whole_quad_mode:
            w.put(OUTSIDE_QUADS, w.active)
            w.activate(whole_quads(w, w.active))

    return run


def bind_clause_end(clause: AluClause | FetchClause, frames: Frames, setup: Setup) -> Run:
    name, updates_mask = clause.opcode, _updates_mask(clause)
    packets = clause.packets if isinstance(clause, AluClause) else []
    temporaries = {
        register(alu.register, alu.channel)
        for packet in packets
        for alu in packet.instructions
        if alu.write and alu.register in setup.temporaries
    }

    def run(w: Machine) -> None:
        for number in temporaries:
            w.forget(number)
        if clause.whole_quad_mode:
            w.activate(w.get(OUTSIDE_QUADS))
        if updates_mask and name in ("ALU_BREAK", "ALU_CONTINUE"):
            _leave(w, frames, w.active & ~w.get(NEXT_ACTIVE), name == "ALU_CONTINUE")
        elif updates_mask:
            w.activate(w.active & w.get(NEXT_ACTIVE))
        if name == "ALU_ELSE_AFTER":
            _invert(w, frames)
        _pop(w, frames, POPS_AFTER.get(name, 0))

    return run
