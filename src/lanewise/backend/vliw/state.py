"""What the back end's passes hand to one another."""

from __future__ import annotations

from lanewise.backend.vliw.mir import Node, Part
from lanewise.codeobject.program import Data, Kernel
from lanewise.ir.nodes import Module
from lanewise.isa.vliw.control import Program
from lanewise.passes.options import CompileOptions


class Compilation:
    """One module on its way to machine code."""

    def __init__(self, module: Module, options: CompileOptions) -> None:
        assert options.target.vliw
        self.traits = options.target.vliw
        self.module = module
        self.options = options
        self.body: list[Node] = []
        # Selection fills in LDS, scratch and hidden arguments; spilling adds to the scratch.
        self.kernel = Kernel(
            module.interface.entry, module.interface, options.wave_size, flush_denormals=True
        )
        self.data: list[Data] = []
        self.launch_registers = 0  # The GPRs that the launch fills, whether or not they are read.
        self.unwritten: set[Part] = set()  # Only PV or PS carries their results.
        self.code = Program()

    @property
    def waves_in_a_group(self) -> int:
        """They must all fit on one SIMD."""
        interface = self.module.interface
        return 1 if interface.wiring else -(-interface.workgroup_lanes // self.options.wave_size)
