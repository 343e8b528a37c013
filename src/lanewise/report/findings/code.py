"""Findings from machine code and its lines alone, which is all there is of LLVM's objects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from lanewise.backend.gcn.footprint import EXEC_BITS, VGPRS
from lanewise.errors import Location
from lanewise.isa.opcodes import Format, Unit
from lanewise.report.findings import divisions, resources
from lanewise.report.findings.divergence import READ_FIRST
from lanewise.report.findings.finding import (
    MOST_NOTES,
    WORTH_A_FINDING,
    Finding,
    GcnSubject,
    Note,
)
from lanewise.report.findings.watcher import Watcher
from lanewise.report.machine.flow import CALLS, Loop, Step
from lanewise.report.machine.liveness import live_registers
from lanewise.report.sources import line_of
from lanewise.report.wording import counted

# The instruction that marks each expansion, and how many come with it.
_DIVISION_MARKS = {
    "v_rcp_iflag_f32": (divisions.INTEGER, 20),
    "v_div_fixup_f32": (divisions.EXACT, 11),
}
_LONGEST_WATERFALL = 48


def of_code(subject: GcnSubject, watcher: Watcher | None) -> Iterator[Finding]:
    yield from _double_precision(subject)
    if watcher:
        yield from resources.of_registers(subject, watcher)
        yield from resources.of_arrays(watcher)
    else:
        yield from _without_ir(subject)


def _double_precision(subject: GcnSubject) -> Iterator[Finding]:
    lines = _by_line(subject, lambda step: step.cost.busy * ("f64" in step.name))
    share = lines.total() / max(subject.cycles.longest.units["valu"], 1)
    if share >= 4 * WORTH_A_FINDING and any(
        step.name == "v_cvt_f64_f32" for step in _path(subject)
    ):
        (first, _), *others = lines.most_common(MOST_NOTES - 1)
        yield Finding(
            "double-precision",
            first,
            f"floats are widened to double, and double arithmetic is {min(share, 1):.0%} of the"
            " vector ALU's cycles",
            "if float will do, write 0.5f for 0.5: in OpenCL a bare literal makes the expression"
            " double",
            share,
            [Note(line, "more is here") for line, _ in others if line],
        )


def _without_ir(subject: GcnSubject) -> Iterator[Finding]:
    yield from _registers(subject)
    yield from _scratch(subject)
    yield from _divisions(subject)
    for loop in subject.graph.loops:
        if access := _waterfall_access(loop):
            yield Finding(
                "waterfall",
                access.location,
                "lanes may pick different resources or elements here, so the access runs in a loop",
                f"if a wave always agrees on the index, pass it through {READ_FIRST}",
                0.4,
            )


def _path(subject: GcnSubject) -> Iterator[Step]:
    return (step for block in subject.cycles.longest.runs for step in block.steps)


def _by_line(subject: GcnSubject, price: Callable[[Step], int]) -> Counter[Location | None]:
    lines: Counter[Location | None] = Counter()
    for block, runs in subject.cycles.longest.runs.items():
        for step in block.steps:
            if amount := price(step):
                lines[line_of(step.location)] += runs * amount
    return lines


def _registers(subject: GcnSubject) -> Iterator[Finding]:
    steps = subject.graph.steps
    lane_write = next((step for step in steps if step.name == "v_writelane_b32"), None)
    yield from resources.scalar_spills(subject, lane_write.location if lane_write else None)
    if not steps or not (subject.stats.spilled_vgprs or subject.stats.occupancy_limit == "vgprs"):
        return
    live = live_registers(subject.graph)
    index = max(range(len(steps)), key=lambda at: (live[steps[at]].vgprs, bool(steps[at].location)))
    peak = steps[index]
    unexplained = live[peak].bits & VGPRS
    made: Counter[Location | None] = Counter()
    for step in steps[index::-1]:
        made[line_of(step.location)] += (step.writes & unexplained).bit_count()
        unexplained &= ~step.writes
    del made[None]
    notes = [
        Note(line, f"{counted(count, 'live VGPR')} last written here")
        for line, count in (+made).most_common(MOST_NOTES)
    ]
    yield from resources.spills(subject, peak.location, notes)
    if not any(step.name in CALLS for step in steps):  # Or the peak may be in a callee.
        yield from resources.pressure(subject, peak.location, live[peak].vgprs, notes)


def _scratch(subject: GcnSubject) -> Iterator[Finding]:
    """Scratch that spills do not explain, and that an address in a VGPR picks from."""
    stats = subject.stats
    unexplained = stats.scratch_bytes - 4 * stats.spilled_vgprs
    if unexplained > 4 and (lines := _by_line(subject, _is_indexed_scratch)):
        yield resources.scratch_array(lines.most_common(1)[0][0], "private data", unexplained)


def _is_indexed_scratch(step: Step) -> bool:
    if step.opcode.format is Format.SCRATCH:
        return step.instruction.uses[0] is not None or step.instruction.uses[-1] is not None
    return step.opcode.format is Format.MUBUF and "offen" in step.instruction.modifiers


def _divisions(subject: GcnSubject) -> Iterator[Finding]:
    total = _by_line(subject, lambda step: 1).total()

    def of_sort(mark: str, sort: divisions.Sort, size: int) -> Iterator[Finding]:
        lines = _by_line(subject, lambda step: step.name == mark)
        if lines and size * lines.total() >= 2 * WORTH_A_FINDING * total:
            shares = {line: size * count / total for line, count in lines.items()}
            yield divisions.finding(sort, f"takes about {size} instructions", shares)

    for mark, (sort, size) in _DIVISION_MARKS.items():
        yield from of_sort(mark, sort, size)


def _waterfall_access(loop: Loop) -> Step | None:
    """A short loop that reads one lane, narrows the mask, and makes one access."""
    steps = [step for block in loop.blocks for step in block.steps]
    reads_a_lane = any(step.name == "v_readfirstlane_b32" for step in loop.header.steps)
    narrows = any(step.writes & EXEC_BITS for step in loop.header.steps)
    accesses = [
        step
        for step in steps
        if step.cost.unit is Unit.VMEM or step.name.startswith(("v_movrel", "s_set_gpr_idx_on"))
    ]
    is_waterfall = reads_a_lane and narrows and len(steps) <= _LONGEST_WATERFALL
    return accesses[0] if is_waterfall and len(accesses) == 1 else None
