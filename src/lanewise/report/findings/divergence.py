"""Branches, loops and loads whose lanes differ in a way that costs, and that can be changed.

A test of the thread id against a bound splits one wave at an edge, and neighbouring lanes that
load neighbouring data are what the hardware wants. Neither is a finding.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd

from lanewise.analysis.aliasing import Aliasing, Place
from lanewise.analysis.loops import Loop
from lanewise.interface import Interface
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Block, Inst
from lanewise.ir.ops import Op
from lanewise.report.findings.finding import WORTH_A_FINDING, Finding
from lanewise.report.findings.lanes import RUN_TIME, Lanes
from lanewise.report.findings.work import Work
from lanewise.report.wording import listed

READ_FIRST = "WaveReadLaneFirst, subgroupBroadcastFirst or sub_group_broadcast"

_CACHE_LINE_BYTES = 128
_BANKS = 32
_FEWEST_CONFLICTS = 4
_WIDEST_VECTOR = 16  # Padding is no cure for an array of these.
_NARROWEST_ROW = 8  # In a workgroup narrower than this, neighbours along x are few.
_FEWEST_INSTRUCTIONS = 12  # A shorter side of a branch is not worth rearranging work for.
_LOAD_INSTRUCTIONS = 8  # What a vector load is worth in arithmetic.
_DEVICE = (Space.GLOBAL, Space.CONSTANT, Space.BUFFER)


def of_control(work: Work, lanes: Lanes) -> Iterator[Finding]:
    forest = work.layout.forest
    for loop in forest.loops:
        if work.uniformity.is_divergent_loop(loop):
            yield from _loop(loop, work, lanes)
    for block in work.layout.order:
        branch, around = block.terminator, forest.innermost.get(block)
        stays = around is None or all(successor in around for successor in block.succs)
        if stays and branch.op is ops.BRANCH and work.uniformity.is_divergent(branch):
            yield from _branch(block, work, lanes)


def of_accesses(work: Work, lanes: Lanes, interface: Interface) -> Iterator[Finding]:
    aliasing = Aliasing(interface)
    rows_are_wide = not interface.workgroup_size or interface.workgroup_size[0] >= _NARROWEST_ROW
    totals: dict[tuple[str, int, Op, str], tuple[Inst, float]] = {}
    for block in work.layout.order:
        for inst in block:
            if inst.op not in (ops.LOAD, ops.STORE):
                continue
            stride = abs(lanes.strides.get(inst.args[0], 0)) if rows_are_wide else 0
            if kind := _kind_of_access(inst, stride, lanes):
                key = kind, stride, inst.op, _names(aliasing.place(inst), interface)
                first, share = totals.get(key, (inst, 0))
                totals[key] = first, share + work.share(inst, _LOAD_INSTRUCTIONS)
    for (kind, stride, _, name), (inst, share) in totals.items():
        if share >= WORTH_A_FINDING:
            message, advice = _explain_access(kind, inst, stride, name)
            weight = min(share, 1) / 2
            yield Finding(kind, inst.location, message, advice, weight, lanes.chain(inst))


def _names(place: Place, interface: Interface) -> str:
    origins = (interface.bindings[o] if isinstance(o, int) else o for o in place.origins or ())
    return listed(sorted(f"'{origin.name}'" for origin in origins if origin.name))


def _loop(loop: Loop, work: Work, lanes: Lanes) -> Iterator[Finding]:
    share = work.share_of_blocks(loop.blocks)
    exits = (block.terminator for block, _ in loop.exit_edges)
    branch = next((branch for branch in exits if branch in lanes.from_data), None)
    if branch and share >= 4 * WORTH_A_FINDING:
        yield Finding(
            "divergent-loop",
            branch.location,
            "lanes leave this loop at different times, and the wave runs until the last is done",
            "give neighbouring threads similar amounts of work, or let a whole wave share one"
            " item's iterations",
            share / 2,
            lanes.chain(branch),
        )


def _branch(block: Block, work: Work, lanes: Lanes) -> Iterator[Finding]:
    branch = block.terminator
    sides = [work.dominated[side] if len(side.preds) == 1 else 0 for side in block.succs]
    least = max(_FEWEST_INSTRUCTIONS * work.runs[block], WORTH_A_FINDING * work.total)
    is_two_sided = min(sides) >= least
    if branch in lanes.same_in_wave or not work.runs[block]:
        return
    if branch in lanes.from_data and is_two_sided:
        message = "lanes can go different ways here, and then the wave runs both sides"
        advice = (
            "group the work so that neighbouring threads agree, or move what the sides have in"
            " common out of the branch"
        )
    elif branch in lanes.patterned and branch not in lanes.from_data and max(sides) >= 3 * least:
        effect = "runs both sides" if is_two_sided else "runs this with lanes idle"
        message = f"this test picks lanes here and there by their id, so every wave {effect}"
        advice = "renumber the work so that the threads that go one way are neighbours"
    else:
        return
    weight = (min(sides) if is_two_sided else max(sides) / 2) / work.total
    yield Finding("divergent-branch", branch.location, message, advice, weight, lanes.chain(branch))


def _kind_of_access(inst: Inst, stride: int, lanes: Lanes) -> str | None:
    space = inst.attr.space
    if space is Space.SHARED:
        conflicts = (
            _WIDEST_VECTOR < stride < RUN_TIME and _conflicts(inst, stride) >= _FEWEST_CONFLICTS
        )
        return "bank-conflict" if conflicts else None
    if space not in _DEVICE:
        return None
    if inst.op is ops.LOAD and inst.args[0] in lanes.same_in_wave:
        fits = inst.attr.align >= 4 and inst.type.size >= 4
        unchanging = inst.flags & INVARIANT or space is Space.CONSTANT
        return "divergent-load" if fits and unchanging else None
    return "strided-access" if stride >= _CACHE_LINE_BYTES else None


def _conflicts(access: Inst, stride: int) -> int:
    """How many times longer it takes than if lanes were neighbours."""
    moved = [access] if access.op is ops.LOAD else access.args[1:]
    dwords = -(-sum(value.type.size for value in moved) // 4)
    return gcd(stride // 4, _BANKS) // dwords if stride and stride % 4 == 0 else 1


def _explain_access(kind: str, inst: Inst, stride: int, name: str) -> tuple[str, str]:
    verb = "read" if inst.op is ops.LOAD else "write"
    if kind == "divergent-load":
        return (
            f"a whole wave seems to read one place in {name or 'memory'}, but the address counts"
            " as divergent, so it takes a vector load and VGPRs",
            f"pass the index through {READ_FIRST}",
        )
    if kind == "bank-conflict":
        return (
            f"neighbouring lanes {verb} {name or 'shared memory'} {stride} bytes apart, which"
            f" makes a {_conflicts(inst, stride)}-way LDS bank conflict",
            "pad each row by one element, or let the thread id pick the last index",
        )
    apart = "a run-time stride" if stride == RUN_TIME else f"{stride:,} bytes"
    return (
        f"neighbouring lanes {verb} {name or 'memory'} {apart} apart, so each can need a cache"
        " line of its own",
        "let neighbouring threads take neighbouring elements: transpose the data, split the"
        " struct into arrays, or go through shared memory",
    )
