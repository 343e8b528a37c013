"""The registers that hold something needed, at each instruction.

This follows the wave, and a write under a lane mask replaces only some lanes. Two rules allow for
that: no path skips both sides of a divergent branch, and a VGPR result that nothing seems to read
must be waiting for the next write to fill in the other lanes.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.footprint import EXEC_BITS, VGPRS
from lanewise.isa.instruction import TTMP0
from lanewise.report.machine.flow import Block, FlowGraph, Step

_SGPRS = (1 << TTMP0) - 1  # With VCC.
_AT_LAUNCH = _SGPRS | 7 << 256  # The local ids are the only VGPRs that a kernel starts with.


class Live(NamedTuple):
    """A bit for each register's number, as in `Step.reads`."""

    bits: int

    @property
    def vgprs(self) -> int:
        return (self.bits & VGPRS).bit_count()

    @property
    def sgprs(self) -> int:
        return (self.bits & _SGPRS).bit_count()


def live_registers(graph: FlowGraph) -> dict[Step, Live]:
    """For each step, the larger of what is needed before it and what is held after it."""
    kills = {step: step.writes for step in graph.steps}
    _spare_merged_writes(graph, _live_after(graph, kills), kills)
    after = _live_after(graph, kills)
    written = _written_before(graph)
    live = dict.fromkeys(graph.steps, Live(0))
    for block in graph.order:
        defined = written[block]
        for step in block.steps:
            needed = (after[step] & ~kills[step] | step.reads) & defined
            defined |= step.writes
            held = after[step] & defined | step.writes
            banks = (max(needed & bank, held & bank, key=int.bit_count) for bank in (VGPRS, _SGPRS))
            live[step] = Live(sum(banks))
    return live


def _live_after(graph: FlowGraph, kills: dict[Step, int]) -> dict[Step, int]:
    effects = {block: _effect(block, kills) for block in graph.order}
    live_in = dict.fromkeys(graph.order, 0)
    unskipped = dict(live_in)  # As `live_in`, if the block's own skip is not taken.
    live_out = dict(live_in)
    changed = True
    while changed:
        changed = False
        for block in reversed(graph.order):
            direct = skipped = 0
            for index, successor in enumerate(block.succs):
                if index and _skips(block):
                    skipped = unskipped[successor] | live_in[successor] & ~VGPRS
                else:
                    direct |= live_in[successor]
            exposed, killed = effects[block]
            live_out[block] = direct | skipped
            state = exposed | live_out[block] & ~killed, exposed | direct & ~killed
            changed |= state != (live_in[block], unskipped[block])
            live_in[block], unskipped[block] = state
    after = {}
    for block, live in live_out.items():
        for step in reversed(block.steps):
            after[step] = live
            live = live & ~kills[step] | step.reads
    return after


def _skips(block: Block) -> bool:
    return block.steps[-1].name == "s_cbranch_execz" and block.succs[-1].loop is block.loop


def _effect(block: Block, kills: dict[Step, int]) -> tuple[int, int]:
    exposed = killed = 0
    for step in block.steps:
        exposed |= step.reads & ~killed
        killed |= kills[step]
    return exposed, killed


def _spare_merged_writes(graph: FlowGraph, after: dict[Step, int], kills: dict[Step, int]) -> None:
    unread = waiting = 0  # `waiting` has seen the lane mask change since.
    for block in graph.order:
        for step in block.steps:
            kills[step] &= ~waiting
            waiting &= ~step.writes
            unread = unread & ~step.writes | step.writes & VGPRS & ~after[step]
            if step.writes & EXEC_BITS:
                waiting = unread


def _written_before(graph: FlowGraph) -> dict[Block, int]:
    """The registers that may hold a value on entry to each block."""
    kernels = (it.kernel for it in graph.code.kernels if it.kernel.interface.stage == "compute")
    is_kernel = any(kernel.symbol == graph.name for kernel in kernels)
    before = dict.fromkeys(graph.order, _AT_LAUNCH if is_kernel else _SGPRS | VGPRS)
    own = dict.fromkeys(graph.order, 0)
    for block in graph.order:
        for step in block.steps:
            own[block] |= VGPRS if step.name == "s_swappc_b64" else step.writes
    changed = True
    while changed:
        changed = False
        for block in graph.order:
            after = before[block] | own[block]
            for successor in block.succs:
                changed |= bool(after & ~before[successor])
                before[successor] |= after
    return before
