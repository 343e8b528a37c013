"""What the back end's passes hand to one another."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from lanewise.backend.gcn.allocate.driver import Allocation
from lanewise.backend.gcn.arguments import Arguments
from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.convention import FIRST_RESERVED_SGPR, Linkage
from lanewise.backend.gcn.frame import Frame
from lanewise.backend.gcn.inputs import Inputs
from lanewise.backend.gcn.liveness import Pressure
from lanewise.backend.gcn.mir import MFunction
from lanewise.codeobject.program import Input
from lanewise.ir.nodes import Function, Module
from lanewise.isa.occupancy import sgpr_limit, vgpr_limit
from lanewise.passes.options import CompileOptions

_VGPRS_FOR_LATENCY = 8  # What hoisting loads may add to the fewest VGPRs that would do.
_VGPRS_FOR_FRAGMENTS = 2  # What colouring may need above the pressure.
_KEPT_FOR_CALLERS = 2  # VGPRs that a callee leaves, to hold its callers' spilled SGPRs.


class Compilation:
    """One module on its way to machine code. Its layout is fixed once the IR passes are done."""

    def __init__(self, module: Module, options: CompileOptions) -> None:
        self.module = module
        self.options = options
        self.units: list[Unit] = []  # Callees first; the last is the one being worked on.

    @cached_property
    def linkage(self) -> Linkage:
        return Linkage(self.module)

    @cached_property
    def frame(self) -> Frame:
        options = self.options
        return Frame(self.module, options.target, options.wave_size, self.linkage.graph.recursive)

    @cached_property
    def inputs(self) -> Inputs:
        options, has_stack = self.options, bool(self.linkage.graph.recursive)
        return Inputs(self.module, options.target, options.wave_size, has_stack)

    def begin(self, function: Function) -> Unit:
        """Functions that are not recursive have fixed scratch, each after the one before."""
        options, symbol = self.options, self.linkage.callees[function].symbol
        machine = MFunction(symbol, options.target, options.wave_size)
        machine.is_kernel = function is self.module.entry
        machine.on_stack = function in self.frame.stack_frame_bytes
        fixed_ends = [u.machine.scratch_bytes for u in self.units if not u.machine.on_stack]
        fixed_end = max(fixed_ends, default=self.frame.scratch_bytes)
        machine.scratch_bytes = self.frame.stack_frame_bytes.get(function, fixed_end)
        arguments = Arguments(self.module.interface, self.inputs.scalars[Input.ARGUMENT_POINTER])
        self.units.append(Unit(self, function, machine, arguments))
        return self.units[-1]


@dataclass(slots=True)
class Unit:
    """One function."""

    whole: Compilation
    function: Function
    machine: MFunction
    arguments: Arguments
    allocation: Allocation = field(default_factory=Allocation)
    code: list[CodeBlock] = field(default_factory=list)

    @property
    def most_registers(self) -> Pressure:
        """Beyond this the allocator spills."""
        options = self.whole.options
        waves = max(options.min_waves or 1, self.whole.frame.fewest_waves)
        vgprs = vgpr_limit(options.target, options.wave_size, waves)
        vgprs = min(vgprs, options.max_vgprs or vgprs)
        if not self.whole.linkage.has_calls:
            return Pressure(vgprs, sgpr_limit(options.target, waves))
        return Pressure(
            vgprs - _KEPT_FOR_CALLERS * (not self.machine.is_kernel), FIRST_RESERVED_SGPR
        )

    def free_sgprs(self, vgprs: int) -> int:
        """The SGPRs that cost no wave."""
        if self.whole.linkage.has_calls:
            return FIRST_RESERVED_SGPR
        return sgpr_limit(self.machine.target, self.whole.frame.waves(vgprs))

    def budget(self, fewest: int) -> Pressure:
        """What the scheduler may fill without costing a wave, given the fewest VGPRs possible."""
        most, machine = self.most_registers.vector, self.machine
        free = vgpr_limit(machine.target, machine.wave_size, self.whole.frame.waves(fewest))
        ceiling = min(free, most) - _VGPRS_FOR_FRAGMENTS
        vgprs = max(min(fewest + _VGPRS_FOR_LATENCY, ceiling), min(fewest, most))
        return Pressure(vgprs, self.free_sgprs(fewest) * 5 // 6)  # The rest goes to alignment.
