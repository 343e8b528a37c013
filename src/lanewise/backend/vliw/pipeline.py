"""The VLIW back end's passes, in order: on the IR, and then on the machine IR."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from lanewise.backend.common.endings import unify_returns
from lanewise.backend.vliw.allocate.coalesce import coalesce
from lanewise.backend.vliw.allocate.driver import pack_and_allocate
from lanewise.backend.vliw.dead_code import remove_dead_code
from lanewise.backend.vliw.emit import Emitter
from lanewise.backend.vliw.prepare.table import PREPARATION, STEPS
from lanewise.backend.vliw.schedule.order import order_for_pressure
from lanewise.backend.vliw.select.driver import select_instructions
from lanewise.backend.vliw.state import Compilation
from lanewise.codeobject.vliw.program import VliwProgram
from lanewise.errors import UnsupportedError
from lanewise.passes.context import PassContext
from lanewise.passes.driver import REQUIRED, Driver, Observer, Pass, blamed_on
from lanewise.passes.pipeline import PASSES


class MachinePass(NamedTuple):
    name: str
    run: Callable[[Compilation], None]
    lowest_level: int
    summary: str


def _select(c: Compilation) -> None:
    unify_returns(c.module.entry, PassContext(c.module, c.options))
    select_instructions(c)
    remove_dead_code(c.body)


def _emit(c: Compilation) -> None:
    emitter = Emitter(c.traits, c.unwritten)
    c.code = emitter.program(c.body)
    c.kernel.stack_entries = entries = emitter.stack_entries
    if entries > (most := c.traits.stack_pool // max(c.waves_in_a_group, 2)):
        problem = f"control flow nests so deep that it needs {entries} stack entries, of {most}"
        raise UnsupportedError(problem, c.module.entry.location)


# fmt: off
MACHINE_PASSES = (
    MachinePass("select", _select, REQUIRED,
                "Picks instructions, and nests the blocks as ifs and loops."),
    MachinePass("order", lambda c: order_for_pressure(c.body), 1,
                "Orders the operations so that few values are live at once."),
    MachinePass("coalesce", lambda c: coalesce(c.body), REQUIRED,
                "Drops the copies that carry values round loops and out of ifs."),
    MachinePass("pack", pack_and_allocate, REQUIRED,
                "Fills packets and clauses, and gives each value a channel of a register."),
    MachinePass("emit", _emit, REQUIRED,
                "Writes the control-flow program, and works out the depth of its stack."),
)
# fmt: on
_ALL: tuple[Pass | MachinePass, ...] = (*PREPARATION, *MACHINE_PASSES)
OPTIONAL_PASSES = {entry.name for entry in _ALL if entry.lowest_level != REQUIRED}


def generate_code(c: Compilation, observer: Observer | None = None) -> VliwProgram:
    options = c.options
    table = PASSES | {entry.name: entry for entry in PREPARATION}
    # The verifier does not know this back end's own ops.
    unverified = replace(
        options, verify=False, disabled_passes=options.disabled_passes & set(table)
    )
    Driver(table, PassContext(c.module, unverified), observer).run(STEPS)
    for entry in MACHINE_PASSES:
        if options.opt >= entry.lowest_level and entry.name not in options.disabled_passes:
            start = perf_counter()
            with blamed_on(entry.name):
                entry.run(c)
            if observer:
                observer(entry.name, perf_counter() - start, True)
    return VliwProgram(options.target, [(c.kernel, c.code)], c.data)
