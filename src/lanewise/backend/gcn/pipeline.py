"""The back end's passes, in order: on the IR, on the machine IR, and on physical code."""

from __future__ import annotations

import re
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn.allocate.check import check_allocation
from lanewise.backend.gcn.allocate.driver import allocate_registers
from lanewise.backend.gcn.dead_code import remove_dead_code
from lanewise.backend.gcn.emit import emit_blocks, flatten
from lanewise.backend.gcn.hazards import resolve_hazards
from lanewise.backend.gcn.linearize import Linearization
from lanewise.backend.gcn.mir import MFunction
from lanewise.backend.gcn.pair_lds import pair_lds_accesses
from lanewise.backend.gcn.peephole import overlaps, tidy_scalar_code
from lanewise.backend.gcn.prepare.control import shape_control_flow
from lanewise.backend.gcn.prepare.images import lower_coordinates
from lanewise.backend.gcn.prepare.memory import legalize_memory
from lanewise.backend.gcn.prepare.waterfall import insert_waterfalls
from lanewise.backend.gcn.prepare.waves import lower_wave_ops
from lanewise.backend.gcn.schedule.before_allocation import schedule
from lanewise.backend.gcn.select.driver import select_instructions
from lanewise.backend.gcn.select.selector import Selector
from lanewise.backend.gcn.shrink import shrink_encodings
from lanewise.backend.gcn.skips import insert_skips
from lanewise.backend.gcn.state import Compilation
from lanewise.backend.gcn.waits import insert_waits
from lanewise.codeobject.program import Kernel, Program
from lanewise.errors import UnsupportedError
from lanewise.ir.nodes import Function
from lanewise.isa.instruction import VCC, Label, Reg
from lanewise.passes.context import PassContext
from lanewise.passes.driver import REQUIRED, Observer


class MachinePass(NamedTuple):
    name: str
    run: Callable[[Compilation], object]
    lowest_level: int
    summary: str


def _on_ir(run: Callable[[Function, PassContext], bool]) -> Callable[[Compilation], object]:
    return lambda c: [run(f, PassContext(c.module, c.options)) for f in c.module.functions]


def _select(c: Compilation) -> None:
    function = c.module.entry
    if len(c.module.functions) > 1:
        other = c.module.functions[1]
        raise UnsupportedError(f"'{other.name}' is recursive", other.location)
    name = re.sub(r"[^A-Za-z0-9_]", "_", c.module.interface.entry)
    c.machine = MFunction(name, c.target, c.wave_size, scratch_bytes=c.frame.scratch_bytes)
    plan = Linearization(Uniformity(function))
    select_instructions(Selector(c.machine, c.module, function, plan, c.frame, c.inputs))
    remove_dead_code(c.machine)
    c.inputs.load_arguments(c.machine)


def _allocate(c: Compilation) -> None:
    c.allocation = allocate_registers(c.machine, c.inputs, c.most_vgprs, c.options.opt > 0)
    if c.options.verify:
        check_allocation(c.machine)


def _emit(c: Compilation) -> None:
    c.code = emit_blocks(c.machine)


# fmt: off
PASSES = (
    MachinePass("image-coordinates", _on_ir(lower_coordinates), REQUIRED,
                "Projects cube directions onto a face, rounds layers and packs texel offsets."),
    MachinePass("wave-ops", _on_ir(lower_wave_ops), REQUIRED,
                "Builds shuffles, reductions and scans from the hardware's cross-lane moves."),
    MachinePass("legal-memory", _on_ir(legalize_memory), REQUIRED,
                "Splits unaligned accesses, and turns atomics that the GPU lacks into loops."),
    MachinePass("waterfall", _on_ir(insert_waterfalls), REQUIRED,
                "Loops over the different descriptors that the lanes of one access picked."),
    MachinePass("shape-control", _on_ir(shape_control_flow), REQUIRED,
                "Gives the function one return, and passes values out of divergent loops by phis."),
    MachinePass("select", _select, REQUIRED,
                "Picks scalar or vector instructions, and turns divergent branches into masks."),
    MachinePass("pair-lds", lambda c: pair_lds_accesses(c.machine), 1,
                "Joins two LDS accesses through one address into one instruction."),
    MachinePass("skips", lambda c: insert_skips(c.machine), REQUIRED,
                "Jumps over code that no lane needs, where the jump is needed or pays."),
    MachinePass("schedule", lambda c: schedule(c.machine, c.vgpr_budget), 1,
                "Orders instructions for few registers, then issues loads early within a budget."),
    MachinePass("allocate", _allocate, REQUIRED,
                "Gives each value a register, and spills those that do not fit."),
    MachinePass("emit", _emit, REQUIRED,
                "Drops the copies that allocation made needless, and lays out the branches."),
    MachinePass("tidy-scalar", lambda c: tidy_scalar_code(c.code, c.target), 1,
                "Drops compares whose result is still in SCC, and pairs scalar moves."),
    MachinePass("shrink", lambda c: shrink_encodings(c.code, c.target), 1,
                "Picks the forms with the shortest encodings."),
    MachinePass("waits", lambda c: insert_waits(c.code, c.target, c.wave_size), REQUIRED,
                "Waits for each load as late as possible, and for no more than is needed."),
    MachinePass("hazards", lambda c: resolve_hazards(c.code, c.target, c.wave_size), REQUIRED,
                "Separates the instructions that this chip cannot run close together."),
)
# fmt: on


def generate_code(c: Compilation, observer: Observer | None = None) -> Program:
    for entry in PASSES:
        if c.options.opt < entry.lowest_level or entry.name in c.options.disabled_passes:
            continue
        start = perf_counter()
        entry.run(c)
        if observer:
            observer(entry.name, perf_counter() - start, True)
    code = [Label(c.machine.name), *flatten(c.code)]
    return Program(c.target, code, [_describe(c)], list(c.frame.data.values()))


def _describe(c: Compilation) -> Kernel:
    instructions = [inst for block in c.code for inst in block.instructions]
    operands = (operand for inst in instructions for operand in (*inst.defs, *inst.uses))
    return Kernel(
        c.machine.name,
        c.module.interface,
        c.wave_size,
        vgprs=max(c.allocation.vgprs, c.inputs.local_id_dimensions),
        sgprs=c.allocation.sgprs,
        uses_vcc=any(overlaps(operand, Reg(VCC, 2)) for operand in operands),
        uses_flat_scratch=c.machine.scratch_bytes > 0,
        spilled_vgprs=len(c.allocation.spilled_vgprs),
        spilled_sgprs=len(c.allocation.spilled_sgprs),
        lds_bytes=c.frame.lds_bytes,
        scratch_bytes=c.machine.scratch_bytes,
        inputs=frozenset(c.inputs.enabled),
        local_id_dimensions=c.inputs.local_id_dimensions,
        hidden_arguments=sorted(c.inputs.hidden, key=lambda hidden: hidden.offset),
        flush_denormals=c.module.flush_denormals,
        ieee_mode=False,  # So that min and max need no quieting, and output modifiers work.
        workgroup_processor=c.frame.workgroup_processor,
    )
