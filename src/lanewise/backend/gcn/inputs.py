"""What a function finds in registers when it starts, from the launch or from its caller.

Only the launch registers that something reads are enabled. Which those are can change until the
last spill, so `define` may be called again, and replaces what it added before.
"""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.convention import SHARED_INPUTS
from lanewise.backend.gcn.mir import (
    INPUTS,
    MFunction,
    MInst,
    Operand,
    Temp,
    Virtual,
    bundles,
    copy,
    fresh,
)
from lanewise.backend.gcn.stage_inputs import StageInputs
from lanewise.codeobject.program import Input
from lanewise.ir import ops
from lanewise.ir.attributes import Space, System
from lanewise.ir.nodes import Module
from lanewise.isa.instruction import EXEC, FLAT_SCRATCH, M0, TTMP0, VGPR0, Imm, Reg
from lanewise.isa.targets import Feature, Target

GROUP_IDS = (Input.GROUP_ID_X, Input.GROUP_ID_Y, Input.GROUP_ID_Z)
_SET_FLAT_SCRATCH = (0xF814, 0xF815)  # hwreg(HW_REG_FLAT_SCR_LO) and _HI.
_FEWEST_INITIALISED = 16  # SGPRs, on the chips with that erratum.
_THROUGH_LDS = (machine.PERMUTE, machine.SWIZZLE)
_ALL = Imm(0xFFFF_FFFF)


class Inputs:
    """One object serves all the functions of a module; the kernel must come last."""

    def __init__(self, module: Module, target: Target, wave_size: int, has_stack: bool) -> None:
        self.target = target
        self.has_calls, self.has_stack = len(module.functions) > 1, has_stack
        self.scalars = {input: fresh(False, input.dwords) for input in Input}
        self.local_ids = fresh(True, 3)
        self.stage = StageInputs(module.interface, target)
        self.pixels = fresh(False, wave_size // 32)  # EXEC, before helper lanes are turned on.
        self._is_compute = module.interface.stage == "compute"
        self.enabled: list[Input] = []
        self.unused_user_sgprs = 0
        self.local_id_dimensions = 1
        self._uses_lds = self._uses_generic = self._interpolates = self._has_helpers = False
        self._survey(module)
        self._shared: dict[Input, Virtual] = {}  # In one place throughout the module.
        self._read_by_callees: set[Temp] = set()
        homes = dict(SHARED_INPUTS) if self.has_calls else {}
        if target.has(Feature.ARCHITECTED_GROUP_IDS):
            self.scalars[Input.GROUP_ID_Z] = self.scalars[Input.GROUP_ID_Y]
            homes |= dict(zip(GROUP_IDS, (TTMP0 + 9, TTMP0 + 7, TTMP0 + 7), strict=True))
        for input, register in homes.items():
            self._shared[input] = self.scalars[input]
            for index, temp in enumerate(self.scalars[input]):
                temp.fixed = register + index

    @property
    def always_at_hand(self) -> list[Temp]:
        """What is never spilled: spill code needs it, or it has a register of its own."""
        inputs = (Input.ARGUMENT_POINTER, Input.SCRATCH_DESCRIPTOR, *self._shared)
        return [temp for input in inputs for temp in self.scalars[input]]

    @property
    def usual_m0(self) -> Operand:
        """What M0 must hold whenever it is not indexing registers."""
        if self._interpolates:
            return self.stage.primitive_mask
        return _ALL if self._uses_lds and self.target.has(Feature.LDS_NEEDS_M0) else None

    def uses_flat_scratch(self, kernel: MFunction) -> bool:
        has_scratch = kernel.scratch_bytes > 0 or self.has_stack
        return has_scratch and (self.target.has(Feature.SCRATCH_INSTS) or self._uses_generic)

    def define(self, function: MFunction) -> None:
        entry = function.blocks[0].instructions
        if entry and entry[0].name == INPUTS:
            del entry[: len(bundles(entry)[0])]
        read = {temp for inst in function.instructions() for temp in inst.reads}
        if function.is_kernel:
            setup = self._set_up(function)
            read.update(self._read_by_callees, *(inst.reads for inst in setup))
            arrivals, moves = self._from_launch(function, read)
        else:
            self._read_by_callees |= read.intersection(self.always_at_hand)
            arrivals = [*dict.fromkeys(self._shared.values()), *function.parameters]
            moves = setup = []
        code = [MInst(INPUTS, None, arrivals, [], {}), *moves, *setup]
        for inst in code:
            inst.effect = inst.at_boundary = True
            inst.glued = inst is not code[-1]
        entry[:0] = code

    def _survey(self, module: Module) -> None:
        for function in module.functions:
            for inst in function.instructions():
                if inst.op is ops.SYSTEM and inst.attr.kind is System.LOCAL_ID:
                    self.local_id_dimensions = max(self.local_id_dimensions, inst.attr.axis + 1)
                space = getattr(inst.attr, "space", None)
                self._uses_generic |= space is Space.GENERIC
                self._has_helpers |= inst.op is machine.ENTER_QUADS
                self._interpolates |= inst.op in (ops.INTERPOLATE, ops.FLAT_INPUT)
                self._uses_lds |= space in (Space.SHARED, Space.GENERIC) or inst.op in _THROUGH_LDS

    def _from_launch(self, kernel: MFunction, read: set[Temp]) -> tuple[list[Virtual], list[MInst]]:
        self.enabled = [input for input in Input if not read.isdisjoint(self.scalars[input])]
        in_ttmps = GROUP_IDS if self.target.has(Feature.ARCHITECTED_GROUP_IDS) else ()
        arrivals = list(dict.fromkeys(self.scalars[i] for i in self.enabled if i in in_ttmps))
        moves: list[MInst] = []

        def arrive(temps: Virtual, register: int, must_move: bool) -> None:
            arrivals.append(Virtual(temp.twin() for temp in temps) if must_move else temps)
            for index, (arrival, temp) in enumerate(zip(arrivals[-1], temps, strict=True)):
                arrival.fixed = register + index
                if must_move:
                    moves.append(copy(temp, arrival))

        in_sgprs = [input for input in self.enabled if input not in in_ttmps]
        has_bug = self.target.has(Feature.USER_SGPR_INIT_BUG) and kernel.wave_size == 32
        if has_bug and self._is_compute:
            self.unused_user_sgprs = _FEWEST_INITIALISED - sum(input.dwords for input in in_sgprs)
        register = self.stage.first_user_sgpr
        if self.stage.is_pixel:
            user = sum(i.dwords for i in in_sgprs if i is not Input.SCRATCH_WAVE_OFFSET)
            arrive(self.stage.primitive_mask, user, must_move=False)
        for temps, place in self.stage.place(read):
            arrive(temps, place, must_move=False)
        for input in in_sgprs:
            register += self.stage.is_pixel and input is Input.SCRATCH_WAVE_OFFSET
            padding = self.unused_user_sgprs if input in GROUP_IDS else 0
            arrive(self.scalars[input], register + padding, input in self._shared)
            register += input.dwords
        for axis, temp in enumerate(self.local_ids):
            if temp in read:
                arrive(Virtual([temp]), VGPR0 + axis, self.has_calls)
        return arrivals, moves

    def _set_up(self, kernel: MFunction) -> list[MInst]:
        """Set what the launch does not: EXEC, M0, and the bases of this wave's scratch."""
        make, target, code = kernel.make, self.target, []
        lanes, suffix = Reg(EXEC, kernel.mask_dwords), f"b{kernel.wave_size}"
        if self.stage.is_primitive:
            code.append(make(f"s_mov_{suffix}", [lanes], [Imm((1 << kernel.wave_size) - 1)]))
        if self._has_helpers:
            code.append(make(f"s_mov_{suffix}", [self.pixels], [lanes]))
            code.append(make(f"s_wqm_{suffix}", [lanes], [lanes]))
        if self.usual_m0:
            code.append(make("s_mov_b32", [Reg(M0)], [self.usual_m0]))
        if target.has(Feature.ARCHITECTED_SCRATCH):
            return code
        offset = self.scalars[Input.SCRATCH_WAVE_OFFSET]
        if (kernel.scratch_bytes or self.has_stack) and not target.has(Feature.SCRATCH_INSTS):
            low, high = (Virtual([temp]) for temp in self.scalars[Input.SCRATCH_DESCRIPTOR][:2])
            code += [
                make("s_add_u32", [low], [low, offset]),
                make("s_addc_u32", [high], [high, Imm(0)]),
            ]
        return code + (
            self._set_up_flat_scratch(kernel, offset) if self.uses_flat_scratch(kernel) else []
        )

    def _set_up_flat_scratch(self, kernel: MFunction, offset: Virtual) -> list[MInst]:
        make = kernel.make
        first, second = (Virtual([temp]) for temp in self.scalars[Input.FLAT_SCRATCH_INIT])
        low, high = fresh(False), fresh(False)
        if not self.target.has(Feature.SCRATCH_INSTS):
            # Here the pair is a size, and an offset in units of 256 bytes.
            return [
                make("s_mov_b32", [Reg(FLAT_SCRATCH)], [second]),
                make("s_add_u32", [low], [first, offset]),
                make("s_lshr_b32", [Reg(FLAT_SCRATCH + 1)], [low, Imm(8)]),
            ]
        if self.target.sgpr_file is not None:
            return [
                make("s_add_u32", [Reg(FLAT_SCRATCH)], [first, offset]),
                make("s_addc_u32", [Reg(FLAT_SCRATCH + 1)], [second, Imm(0)]),
            ]
        return [
            make("s_add_u32", [low], [first, offset]),
            make("s_addc_u32", [high], [second, Imm(0)]),
            make("s_setreg_b32", [], [Imm(_SET_FLAT_SCRATCH[0]), low]),
            make("s_setreg_b32", [], [Imm(_SET_FLAT_SCRATCH[1]), high]),
        ]
