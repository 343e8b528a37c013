"""The calling convention between Lanewise's own functions.

Arguments and results travel a dword at a time in v0 and up, and the return address in s[0:1].
Callees are compiled first, so a caller keeps its values in registers that the callee leaves alone
and saves nothing. Only at a call that can come back to the caller is everything saved, on a stack.
A function returns with EXEC as it found it, and never changes a lane that was off.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from lanewise.analysis.calls import CallGraph
from lanewise.codeobject.program import Input
from lanewise.ir.nodes import Function, Module
from lanewise.ir.order import reverse_postorder
from lanewise.isa.instruction import Reg

RETURN_ADDRESS = 0
STACK_BYTES = 8192  # For each lane, where there is recursion.

# In a module with calls, the SGPRs from here on mean the same in every function.
FIRST_RESERVED_SGPR = 76
SHARED_INPUTS = {
    Input.SCRATCH_DESCRIPTOR: 76,
    Input.ARGUMENT_POINTER: 80,
    Input.GROUP_ID_X: 82,
    Input.GROUP_ID_Y: 83,
    Input.GROUP_ID_Z: 84,
}
STACK_POINTER = Reg(85)
SAVED_EXEC = 86  # A pair, and the one after it, for the code that saves whole VGPRs.
RESERVED_SGPRS_END = 89


def symbol_for(name: str) -> str:
    return "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name)


@dataclass(slots=True)
class Callee:
    symbol: str
    reaches: list[Function]  # Itself, and all that it can call.
    written: set[int] = field(default_factory=set)  # By its own code, once that is allocated.


class Linkage:
    def __init__(self, module: Module) -> None:
        self.graph = graph = CallGraph(module)
        self.has_calls = len(graph.bottom_up) > 1
        self.callees: dict[Function, Callee] = {}
        for function in reversed(graph.bottom_up):
            name = module.interface.entry if function is module.entry else function.name
            symbol = symbol_for(name)
            if function is not module.entry:
                symbol = f"__function_{len(self.callees)}_{symbol}"
            reaches = reverse_postorder(function, lambda f: [call.attr for call in graph.calls[f]])
            self.callees[function] = Callee(symbol, reaches)

    def can_come_back(self, caller: Function, callee: Function) -> bool:
        return caller in self.callees[callee].reaches

    def clobbers(self, callee: Function) -> list[int]:
        written = (self.callees[function].written for function in self.callees[callee].reaches)
        return sorted(set().union(*written))
