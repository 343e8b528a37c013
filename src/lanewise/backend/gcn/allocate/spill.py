"""Writes the code for what eviction chose.

A constant or a kernel argument is made again. An SGPR goes to one lane of a pinned VGPR, which is
never spilled itself. A VGPR goes to scratch. A value is stored right after each definition and
reloaded right before a use, so both run with the lanes that the value is for. It all goes between
bundles, where SCC is dead.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.allocate.evict import Eviction, Gap
from lanewise.backend.gcn.arguments import SCALAR_LOADS, Arguments
from lanewise.backend.gcn.inputs import Inputs
from lanewise.backend.gcn.mir import (
    INPUTS,
    UNDEFINED,
    MBlock,
    MFunction,
    MInst,
    Temp,
    Virtual,
    fresh,
)
from lanewise.backend.gcn.scratch import move_dword
from lanewise.codeobject.program import Input
from lanewise.isa.instruction import Imm


class Spilling(NamedTuple):
    """What spill code needs of its function."""

    function: MFunction
    inputs: Inputs
    arguments: Arguments
    kept: set[Temp]  # These must stay in their registers.

    def spill(self, vector: bool, limit: int, only_recipes: bool = False) -> list[Temp]:
        """Bring one bank's pressure down to `limit`. Returns the temps that had to be stored."""
        eviction = Eviction(self.function, vector, self.kept)
        spiller = _Spiller(self, eviction, eviction.choose(limit, only_recipes))
        for block in self.function.blocks:
            block.instructions = []
        for point in range(len(eviction.points)):
            spiller.rewrite(point)
        return list(spiller.slots)


class _Spiller:
    def __init__(self, context: Spilling, eviction: Eviction, gaps: list[Gap]) -> None:
        self.function, self.inputs, self.arguments, _ = context
        self.eviction = eviction
        self.absent_between_blocks = {gap.temp for gap in gaps if gap.crosses_blocks}
        self.reloads: dict[int, list[Temp]] = {}
        self.last_reloads: dict[tuple[Temp, MBlock], int] = {}
        for gap in gaps:
            for point in gap.reloads:
                self.reloads.setdefault(point, []).append(gap.temp)
                key = gap.temp, eviction.points[point].block
                self.last_reloads[key] = max(self.last_reloads.get(key, 0), point)
        self.slots = {gap.temp: -1 for gap in gaps if gap.temp.recipe is None}
        for number, temp in enumerate(self.slots):
            self.slots[temp] = self._new_slot(temp, number)
        self.names: dict[Temp, Temp] = {}  # The temp that stands for each one at this point.

    def rewrite(self, point: int) -> None:
        block, instructions = self.eviction.points[point]
        if not instructions:
            self.names = {}
            return
        wanted = self.reloads.get(point, [])
        for temp in wanted:
            self.names[temp] = temp if self._leaves_in_register(temp, block, point) else temp.twin()
        code = self._reload_all(wanted, instructions)
        stored: dict[Temp, None] = {}
        for inst in instructions:
            for temp in inst.writes:
                if temp in self.slots and inst.name != UNDEFINED:
                    stored[temp] = None
                if temp not in inst.reads and instructions[0].name != INPUTS:
                    self._rename_definition(temp, block, point)
            changed = any(temp in self.names for temp in (*inst.reads, *inst.writes))
            code.append(inst.renamed(self.names) if changed else inst)
        for temp in stored:
            code += self._store(temp)
        for inst in code:
            inst.location = inst.location or instructions[0].location
        block.instructions += code

    def _rename_definition(self, temp: Temp, block: MBlock, point: int) -> None:
        if temp in self.absent_between_blocks and temp.fixed is None:
            self.names[temp] = temp.twin()
        elif temp in self.names and self._leaves_in_register(temp, block, point):
            del self.names[temp]

    def _leaves_in_register(self, temp: Temp, block: MBlock, point: int) -> bool:
        """Whether the stretch that starts here runs on into other blocks, under the old name."""
        if temp in self.absent_between_blocks or self.last_reloads.get((temp, block), 0) > point:
            return False
        liveness = self.eviction.liveness
        return liveness.temps.holds(liveness.live_out[block], temp)

    def _new_slot(self, temp: Temp, number: int) -> int:
        function = self.function
        if temp.vector:
            function.scratch_bytes += 4
            return function.scratch_bytes - 4
        if number % function.wave_size == 0:
            function.pinned.append(Temp(True))
        return number

    def _reload_all(self, wanted: list[Temp], users: list[MInst]) -> list[MInst]:
        code = []
        single = dict.fromkeys(wanted)
        for operand in (operand for inst in users for operand in inst.uses):
            if isinstance(operand, Virtual) and all(temp in single for temp in operand):
                offset = _argument_offset(operand)
                if offset is not None:
                    twins = Virtual(self.names[temp] for temp in operand)
                    code += self.arguments.load(self.function, twins, offset)
                    for temp in operand:
                        del single[temp]
        return code + [inst for temp in single for inst in self._reload(temp)]

    def _reload(self, temp: Temp) -> list[MInst]:
        make, target = self.function.make, Virtual((self.names[temp],))
        if isinstance(temp.recipe, Imm):
            return [make("v_mov_b32" if temp.vector else "s_mov_b32", [target], [temp.recipe])]
        if temp.recipe is not None:
            return self.arguments.load(self.function, target, temp.recipe)
        if temp.vector:
            return self._in_scratch("load", temp, target)
        holder, lane = self._lane_of(temp)
        return [make("v_readlane_b32", [target], [holder, lane])]

    def _store(self, temp: Temp) -> list[MInst]:
        value = Virtual((self.names.get(temp, temp),))
        if temp.vector:
            return self._in_scratch("store", temp, value)
        holder, lane = self._lane_of(temp)
        store = self.function.make("v_writelane_b32", [holder], [value, lane])
        store.effect = True
        return [store]

    def _lane_of(self, temp: Temp) -> tuple[Virtual, Imm]:
        holder, lane = divmod(self.slots[temp], self.function.wave_size)
        return Virtual((self.function.pinned[holder],)), Imm(lane)

    def _in_scratch(self, verb: str, temp: Temp, vgpr: Virtual) -> list[MInst]:
        descriptor = self.inputs.scalars[Input.SCRATCH_DESCRIPTOR]
        return move_dword(self.function, verb, vgpr, self.slots[temp], descriptor, fresh(False))


def _argument_offset(temps: Virtual) -> int | None:
    """Where one scalar load would find all these temps."""
    first = temps[0].recipe
    if not isinstance(first, int) or len(temps) not in SCALAR_LOADS:
        return None
    return first if all(t.recipe == first + 4 * i for i, t in enumerate(temps)) else None
