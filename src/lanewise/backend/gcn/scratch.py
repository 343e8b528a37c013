"""Moves one VGPR to or from a fixed place in the function's scratch."""

from __future__ import annotations

from lanewise.backend.gcn.convention import STACK_POINTER
from lanewise.backend.gcn.mir import PRIVATE, MFunction, MInst, Operand
from lanewise.isa.encode import offset_range
from lanewise.isa.instruction import Imm
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import Feature, Target


def scratch_reach(target: Target) -> int:
    family = "scratch" if target.has(Feature.SCRATCH_INSTS) else "buffer"
    return offset_range(opcode_table(target)[f"{family}_load_dword"], target).stop


def move_dword(
    function: MFunction, verb: str, vgpr: Operand, offset: int, descriptor: Operand, spare: Operand
) -> list[MInst]:
    """`verb` is load or store. It may overwrite SCC and the SGPR `spare`."""
    make, target = function.make, function.target
    near = offset % scratch_reach(target)
    far = offset - near
    code: list[MInst] = []
    base: Operand = STACK_POINTER if function.on_stack else None
    is_flat = target.has(Feature.SCRATCH_INSTS)
    if base and far:
        code.append(make("s_add_u32", [base := spare], [STACK_POINTER, Imm(far)]))
    elif far or (is_flat and not base and not target.has(Feature.SCRATCH_OFFSET_ONLY)):
        code.append(make("s_mov_b32", [base := spare], [Imm(far)]))
    if base and not is_flat:
        # A buffer's scalar offset counts the bytes of all 64 lanes.
        code.append(make("s_lshl_b32", [spare], [base, Imm(6)]))
        base = spare
    defs, data = ([vgpr], []) if verb == "load" else ([], [vgpr])
    if is_flat:
        access = make(f"scratch_{verb}_dword", defs, [None, *data, base], offset=near)
    else:
        uses = [*data, None, descriptor, base or Imm(0)]
        access = make(f"buffer_{verb}_dword", defs, uses, offset=near)
    access.effect, access.loads, access.stores = bool(data), PRIVATE, PRIVATE * bool(data)
    return [*code, access]
