"""Adds the code that keeps the calling convention, once registers and frame sizes are known.

A function saves the idle lanes of each VGPR that it writes in all lanes. Around a call that may
re-enter it, it saves the VGPRs that hold its spilled SGPRs, and moves the stack pointer.
"""

from __future__ import annotations

from lanewise.backend.gcn.convention import SAVED_EXEC, STACK_POINTER
from lanewise.backend.gcn.frame import align_up
from lanewise.backend.gcn.mir import CALL, MFunction, MInst, Operand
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
            return [*idle.restore(), inst]
        if inst.name != CALL or not function.on_stack:
            return [inst]
        push, pop = (
            function.make(name, [STACK_POINTER], [STACK_POINTER, size])
            for name in ("s_add_u32", "s_sub_u32")
        )
        return (
            [*spilled.save(), push, inst, pop, *spilled.restore()]
            if inst.reenters
            else [push, inst, pop]
        )

    for block in function.blocks:
        block.instructions = [new for inst in block.instructions for new in surround(inst)]
    function.blocks[0].instructions[:0] = idle.save()


class _Slots:
    """Scratch for some VGPRs, in the lanes that `switch` turns on."""

    def __init__(self, function: MFunction, registers: list[int], switch: str) -> None:
        self.function, self.switch = function, switch
        self.offsets = {Reg(r): function.scratch_bytes + 4 * i for i, r in enumerate(registers)}
        function.scratch_bytes += 4 * len(registers)

    def save(self) -> list[MInst]:
        return self._move("scratch_store_dword")

    def restore(self) -> list[MInst]:
        return self._move("scratch_load_dword")

    def _move(self, name: str) -> list[MInst]:
        if not self.offsets:
            return []
        function = self.function
        make, suffix = function.make, f"_b{function.wave_size}"
        saved, base = Reg(SAVED_EXEC, function.mask_dwords), Reg(SAVED_EXEC + 2)
        first = min(self.offsets.values())
        code = [make(self.switch + suffix, [saved], [Imm((1 << function.wave_size) - 1)])]
        if function.on_stack:
            code.append(make("s_add_u32", [base], [STACK_POINTER, Imm(first)]))
        else:
            code.append(make("s_mov_b32", [base], [Imm(first)]))
        for register, offset in self.offsets.items():
            operands: list[Operand] = [register]
            defs, data = (operands, []) if "load" in name else ([], operands)
            code.append(make(name, defs, [None, *data, base], offset=offset - first))
        return [*code, make("s_mov" + suffix, [Reg(EXEC, function.mask_dwords)], [saved])]
