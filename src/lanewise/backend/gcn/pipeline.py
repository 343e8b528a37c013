"""The back end's passes, in order: on the IR, on the machine IR, and on physical code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn.allocate.check import check_allocation
from lanewise.backend.gcn.allocate.driver import Limits, allocate_registers
from lanewise.backend.gcn.clauses import form_clauses
from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.convention import FIRST_RESERVED_SGPR
from lanewise.backend.gcn.dead_code import remove_dead_code
from lanewise.backend.gcn.delay_alu import insert_delay_hints
from lanewise.backend.gcn.describe import link_program
from lanewise.backend.gcn.dual_issue import pair_instructions
from lanewise.backend.gcn.emit import emit_blocks
from lanewise.backend.gcn.fold_literals import fold_literals
from lanewise.backend.gcn.frame_code import insert_frame_code
from lanewise.backend.gcn.hazards import resolve_hazards
from lanewise.backend.gcn.linearize import Linearization
from lanewise.backend.gcn.pair_lds import pair_lds_accesses
from lanewise.backend.gcn.peephole import tidy_scalar_code
from lanewise.backend.gcn.prepare.arrays import index_arrays_in_registers
from lanewise.backend.gcn.prepare.calls import pass_local_ids
from lanewise.backend.gcn.prepare.control import shape_control_flow
from lanewise.backend.gcn.prepare.images import lower_coordinates
from lanewise.backend.gcn.prepare.memory import legalize_memory
from lanewise.backend.gcn.prepare.missing_ops import expand_missing_ops
from lanewise.backend.gcn.prepare.stages import lower_stage
from lanewise.backend.gcn.prepare.waterfall import insert_waterfalls
from lanewise.backend.gcn.prepare.waves import lower_wave_ops
from lanewise.backend.gcn.schedule.after_allocation import interleave
from lanewise.backend.gcn.schedule.before_allocation import schedule
from lanewise.backend.gcn.select.driver import select_instructions
from lanewise.backend.gcn.select.selector import Selector
from lanewise.backend.gcn.shrink import shrink_encodings
from lanewise.backend.gcn.skips import insert_skips
from lanewise.backend.gcn.state import Compilation, Unit
from lanewise.backend.gcn.waits import insert_waits
from lanewise.codeobject.program import Program
from lanewise.isa.instruction import M0, TTMP0, VCC
from lanewise.isa.targets import Target
from lanewise.passes.context import PassContext
from lanewise.passes.driver import REQUIRED, Driver, Observer, OnModule, Pass, blamed_on


class MachinePass(NamedTuple):
    name: str
    run: Callable[[Unit], None]
    lowest_level: int
    summary: str


def _select(u: Unit) -> None:
    c, plan = u.whole, Linearization(Uniformity(u.function))
    select_instructions(
        Selector(u.machine, c.module, u.function, plan, c.frame, c.linkage, c.inputs, u.arguments)
    )
    remove_dead_code(u.machine)
    u.arguments.load_all(u.machine)


def _schedule(u: Unit) -> None:
    schedule(u.machine, u.budget, thorough=u.whole.options.opt > 2)


def _allocate(u: Unit) -> None:
    c, machine = u.whole, u.machine
    limits = Limits(u.most_registers, u.free_sgprs, thorough=c.options.opt > 0)
    u.allocation = allocate_registers(machine, c.inputs, u.arguments, limits)
    if c.options.verify:
        check_allocation(machine)
    if c.linkage.has_calls:
        written = {temp.register for inst in machine.instructions() for temp in inst.writes}
        c.linkage.callees[u.function].written = written - {
            *range(FIRST_RESERVED_SGPR, VCC),
            *range(TTMP0, M0),
        }
        insert_frame_code(machine, c.inputs.has_stack)


def _emit(u: Unit) -> None:
    u.code = emit_blocks(u.machine)


def _on_code(run: Callable[[list[CodeBlock], Target, int], None]) -> Callable[[Unit], None]:
    return lambda u: run(u.code, u.machine.target, u.machine.wave_size)


# fmt: off
PREPARATION = (
    Pass("indexed-arrays", index_arrays_in_registers, 1,
         "Keeps middling private arrays in VGPRs, indexed through M0, instead of in scratch."),
    Pass("stage", lower_stage, REQUIRED,
         "Gives a vertex or pixel shader its exports, helper lanes and discards."),
    Pass("image-coordinates", lower_coordinates, REQUIRED,
         "Projects cube directions onto a face, rounds layers and packs texel offsets."),
    Pass("wave-ops", lower_wave_ops, REQUIRED,
         "Builds shuffles, reductions and scans from the hardware's cross-lane moves."),
    Pass("missing-ops", expand_missing_ops, REQUIRED,
         "Spells out the arithmetic that this generation lacks, such as half floats."),
    Pass("local-ids", OnModule(pass_local_ids), REQUIRED,
         "Passes a lane's local id to the functions that ask for it."),
    Pass("legal-memory", legalize_memory, REQUIRED,
         "Splits unaligned accesses, and turns atomics that the GPU lacks into loops."),
    Pass("waterfall", insert_waterfalls, REQUIRED,
         "Loops over the different descriptors that the lanes of one access picked."),
    Pass("shape-control", shape_control_flow, REQUIRED,
         "Gives the function one return, and passes values out of divergent loops by phis."),
)
MACHINE_PASSES = (
    MachinePass("select", _select, REQUIRED,
                "Picks scalar or vector instructions, and turns divergent branches into masks."),
    MachinePass("pair-lds", lambda u: pair_lds_accesses(u.machine), 1,
                "Joins two LDS accesses through one address into one instruction."),
    MachinePass("skips", lambda u: insert_skips(u.machine), REQUIRED,
                "Jumps over code that no lane needs, where the jump is needed or pays."),
    MachinePass("schedule", _schedule, 1,
                "Orders instructions for few registers, then issues loads early within a budget."),
    MachinePass("allocate", _allocate, REQUIRED,
                "Gives each value a register, and spills those that do not fit."),
    MachinePass("fold-literals", lambda u: fold_literals(u.machine), 1,
                "Puts a constant into the short encodings that turned out able to hold it."),
    MachinePass("emit", _emit, REQUIRED,
                "Drops the copies that allocation made needless, and lays out the branches."),
    MachinePass("tidy-scalar", lambda u: tidy_scalar_code(u.code, u.machine.target), 1,
                "Drops compares whose result is still in SCC, and pairs scalar moves."),
    MachinePass("shrink", lambda u: shrink_encodings(u.code, u.machine.target), REQUIRED,
                "Picks the forms with the shortest encodings."),
    MachinePass("waits", _on_code(insert_waits), REQUIRED,
                "Waits for each load as late as possible, and for no more than is needed."),
    MachinePass("interleave", _on_code(interleave), 2,
                "Moves independent arithmetic between an instruction and the use of its result."),
    MachinePass("dual-issue", _on_code(pair_instructions), 2,
                "Pairs independent vector instructions that RDNA 3 and 4 can issue together."),
    MachinePass("hazards", _on_code(resolve_hazards), REQUIRED,
                "Separates the instructions that this chip cannot run close together."),
    MachinePass("delay-hints", _on_code(insert_delay_hints), 1,
                "Tells RDNA 3 and 4 when to run another wave instead of stalling on a result."),
    MachinePass("clauses", _on_code(form_clauses), 1,
                "Marks runs of loads, so that other waves do not come between them."),
)
# fmt: on
OPTIONAL_PASSES = {p.name for p in (*PREPARATION, *MACHINE_PASSES) if p.lowest_level != REQUIRED}


def generate_code(c: Compilation, observer: Observer | None = None) -> Program:
    options, reached = c.options, c.linkage.graph.sites
    c.module.functions = [function for function in c.module.functions if function in reached]
    table = {entry.name: entry for entry in PREPARATION}
    # The verifier does not know this back end's own ops.
    unverified = replace(
        options, verify=False, disabled_passes=options.disabled_passes & set(table)
    )
    Driver(table, PassContext(c.module, unverified), observer).run(list(table))
    for function in c.linkage.graph.bottom_up:
        unit = c.begin(function)
        for entry in MACHINE_PASSES:
            if options.opt >= entry.lowest_level and entry.name not in options.disabled_passes:
                start = perf_counter()
                with blamed_on(entry.name):
                    entry.run(unit)
                if observer:
                    observer(entry.name, perf_counter() - start, True)
    return link_program(c)
