"""What a function finds in registers when it starts, from the launch or from its caller.

Only the launch registers that something reads are enabled. Which those are can change until the
last spill, so `define` may be called again, and replaces what it added before.
"""

from __future__ import annotations

from lanewise.backend.gcn.convention import SHARED_INPUTS
from lanewise.backend.gcn.mir import INPUTS, MFunction, MInst, Temp, Virtual, bundles, copy, fresh
from lanewise.codeobject.program import Input
from lanewise.isa.instruction import VGPR0, Imm

_SET_FLAT_SCRATCH = (0xF814, 0xF815)  # hwreg(HW_REG_FLAT_SCR_LO) and _HI.


class Inputs:
    """One object serves all the functions of a module; the kernel must come last."""

    def __init__(self, has_calls: bool, has_stack: bool) -> None:
        self.has_calls, self.has_stack = has_calls, has_stack
        self.scalars = {input: fresh(False, input.dwords) for input in Input}
        self.local_ids = fresh(True, 3)
        self.enabled: list[Input] = []
        self.local_id_dimensions = 1
        self.shared: list[Temp] = []  # They stay in their registers throughout the module.
        self._read_by_callees: set[Temp] = set()
        for input, register in SHARED_INPUTS.items() if has_calls else ():
            for index, temp in enumerate(self.scalars[input]):
                temp.fixed = register + index
                self.shared.append(temp)

    def uses_scratch(self, function: MFunction) -> bool:
        return function.is_kernel and (function.scratch_bytes > 0 or self.has_stack)

    def define(self, function: MFunction) -> None:
        entry = function.blocks[0].instructions
        if entry and entry[0].name == INPUTS:
            del entry[: len(bundles(entry)[0])]
        read = {temp for inst in function.instructions() for temp in inst.reads}
        if function.is_kernel:
            setup = self._set_up_scratch(function) if self.uses_scratch(function) else []
            read.update(self._read_by_callees, *(inst.reads for inst in setup))
            arrivals, moves = self._from_launch(read)
        else:
            self._read_by_callees |= read.intersection(self.shared)
            shared = [self.scalars[input] for input in SHARED_INPUTS]
            arrivals, moves, setup = [*shared, *function.parameters], [], []
        code = [MInst(INPUTS, None, arrivals, [], {}), *setup, *moves]
        for inst in code:
            inst.effect = inst.at_boundary = True
            inst.glued = inst is not code[-1]
        entry[:0] = code

    def _from_launch(self, read: set[Temp]) -> tuple[list[Virtual], list[MInst]]:
        self.enabled = [input for input in Input if not read.isdisjoint(self.scalars[input])]
        arrivals: list[Virtual] = []
        moves: list[MInst] = []

        def arrive(temps: Virtual, register: int, must_move: bool) -> None:
            arrivals.append(Virtual(temp.twin() for temp in temps) if must_move else temps)
            for index, (arrival, temp) in enumerate(zip(arrivals[-1], temps, strict=True)):
                arrival.fixed = register + index
                if must_move:
                    moves.append(copy(temp, arrival))

        register = 0
        for input in self.enabled:
            arrive(self.scalars[input], register, self.has_calls and input in SHARED_INPUTS)
            register += input.dwords
        axes = [axis for axis, temp in enumerate(self.local_ids) if temp in read]
        self.local_id_dimensions = max(axes, default=0) + 1
        for axis in axes:
            arrive(Virtual([self.local_ids[axis]]), VGPR0 + axis, self.has_calls)
        return arrivals, moves

    def _set_up_scratch(self, function: MFunction) -> list[MInst]:
        """Point the flat scratch base at this wave's share."""
        base = self.scalars[Input.FLAT_SCRATCH_INIT]
        offset = self.scalars[Input.SCRATCH_WAVE_OFFSET]
        low, high = fresh(False), fresh(False)
        return [
            function.make("s_add_u32", [low], [Virtual(base[:1]), offset]),
            function.make("s_addc_u32", [high], [Virtual(base[1:]), Imm(0)]),
            function.make("s_setreg_b32", [], [Imm(_SET_FLAT_SCRATCH[0]), low]),
            function.make("s_setreg_b32", [], [Imm(_SET_FLAT_SCRATCH[1]), high]),
        ]
