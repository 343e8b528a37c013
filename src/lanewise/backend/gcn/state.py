"""What the back end's passes hand to one another."""

from __future__ import annotations

from functools import cached_property

from lanewise.backend.gcn.allocate.driver import Allocation
from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.frame import Frame
from lanewise.backend.gcn.inputs import KernelInputs
from lanewise.backend.gcn.mir import MFunction
from lanewise.ir.nodes import Module
from lanewise.isa.occupancy import vgpr_limit
from lanewise.passes.options import CompileOptions

_VGPRS_FOR_LATENCY = 8  # What hoisting loads may add to the fewest VGPRs that would do.
_VGPRS_FOR_FRAGMENTS = 2  # What colouring may need above the pressure.


class Compilation:
    """One module on its way to machine code. Each stage fills in the next attribute."""

    machine: MFunction
    allocation: Allocation
    code: list[CodeBlock]

    def __init__(self, module: Module, options: CompileOptions) -> None:
        self.module = module
        self.options = options
        self.target = options.target
        self.wave_size = options.wave_size
        self.inputs = KernelInputs(module.interface)

    @cached_property
    def frame(self) -> Frame:
        """Not to be asked for before the last IR pass, which may still add variables."""
        return Frame(self.module, self.target, self.wave_size)

    @property
    def most_vgprs(self) -> int:
        """Beyond this the allocator spills."""
        waves = max(self.options.min_waves or 1, self.frame.fewest_waves)
        most = vgpr_limit(self.target, self.wave_size, waves)
        return min(most, self.options.max_vgprs or most)

    def vgpr_budget(self, fewest: int) -> int:
        """The VGPRs that the scheduler may fill, without costing a wave."""
        free = vgpr_limit(self.target, self.wave_size, self.frame.waves(fewest))
        ceiling = min(free, self.most_vgprs) - _VGPRS_FOR_FRAGMENTS
        return max(min(fewest + _VGPRS_FOR_LATENCY, ceiling), min(fewest, self.most_vgprs))
