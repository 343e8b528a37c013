"""Adds the code that keeps the calling convention, once registers and frame sizes are known.

A function saves the idle lanes of each VGPR that it writes in all lanes. Around a call that may
re-enter it, it saves the VGPRs that hold its spilled SGPRs, and moves the stack pointer.
"""

from __future__ import annotations

from lanewise.backend.common.frame import align_up
from lanewise.backend.gcn.convention import SAVED_EXEC, SHARED_INPUTS, STACK_POINTER
from lanewise.backend.gcn.mir import CALL, MFunction, MInst
from lanewise.backend.gcn.scratch import move_dword
from lanewise.codeobject.program import Input
from lanewise.isa.instruction import EXEC, Imm, Reg

_FRAME_ALIGN = 16


def insert_frame_code(function: MFunction, has_stack: bool) -> None:
    if function.is_kernel:
        if has_stack:
            top = Imm(align_up(function.scratch_bytes, _FRAME_ALIGN))
            function.blocks[0].instructions.insert(
                0, function.make("s_mov_b32", [STACK_POINTER], [top])
            )
        return
    written = {t.register for inst in function.instructions() for t in inst.writes if t.whole_wave}
    holders = [temp.register for temp in function.pinned]
    idle = _Slots(function, sorted(written.union(holders)), "s_xor_saveexec")
    spilled = _Slots(function, holders if function.on_stack else [], "s_or_saveexec")
    size = Imm(align_up(function.scratch_bytes, _FRAME_ALIGN))

    def surround(inst: MInst) -> list[MInst]:
        if inst.name == "s_setpc_b64":
            return [*idle.move("load"), inst]
        if inst.name != CALL or not function.on_stack:
            return [inst]
        push, pop = (
            function.make(name, [STACK_POINTER], [STACK_POINTER, size])
            for name in ("s_add_u32", "s_sub_u32")
        )
        return (
            [*spilled.move("store"), push, inst, pop, *spilled.move("load")]
            if inst.reenters
            else [push, inst, pop]
        )

    for block in function.blocks:
        block.instructions = [new for inst in block.instructions for new in surround(inst)]
    function.blocks[0].instructions[:0] = idle.move("store")


class _Slots:
    """Scratch for some VGPRs, in the lanes that `switch` turns on."""

    def __init__(self, function: MFunction, registers: list[int], switch: str) -> None:
        self.function, self.switch = function, switch
        self.offsets = {Reg(r): function.scratch_bytes + 4 * i for i, r in enumerate(registers)}
        function.scratch_bytes += 4 * len(registers)

    def move(self, verb: str) -> list[MInst]:
        if not self.offsets:
            return []
        function = self.function
        make, suffix = function.make, f"_b{function.wave_size}"
        saved, spare = Reg(SAVED_EXEC, function.mask_dwords), Reg(SAVED_EXEC + 2)
        descriptor = Reg(SHARED_INPUTS[Input.SCRATCH_DESCRIPTOR], 4)
        code = [make(self.switch + suffix, [saved], [Imm((1 << function.wave_size) - 1)])]
        for register, offset in self.offsets.items():
            code += move_dword(function, verb, register, offset, descriptor, spare)
        return [*code, make("s_mov" + suffix, [Reg(EXEC, function.mask_dwords)], [saved])]
