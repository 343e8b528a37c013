"""Puts constants into the vector instructions that use them, on chips where VOP3 takes no literal.

Whether an instruction has a short encoding depends on its registers. So selection moves each
constant into a register, and this pass drops the move if all its readers can hold a literal.
"""

from __future__ import annotations

from lanewise.backend.gcn.emit import lower
from lanewise.backend.gcn.mir import MFunction, MInst, Temp, Virtual
from lanewise.backend.gcn.shrink import shrink
from lanewise.isa.encode import encode
from lanewise.isa.formats.fields import EncodingError
from lanewise.isa.instruction import Imm
from lanewise.isa.opcodes import VECTOR_ALU_FORMATS
from lanewise.isa.targets import Feature


def fold_literals(function: MFunction) -> None:
    if function.target.has(Feature.VOP3_LITERAL):
        return
    readers: dict[Temp, list[MInst]] = {}
    for inst in function.instructions():
        for temp in dict.fromkeys(inst.reads):
            if isinstance(temp.recipe, Imm):
                readers.setdefault(temp, []).append(inst)
    folded = set()
    for temp, users in readers.items():
        rewritten = [_with_literal(function, user, temp) for user in users]
        if all(rewritten):
            folded.add(temp)
            for user, twin in zip(users, rewritten, strict=True):
                user.set_operands(user.defs, twin.uses if twin else user.uses)
    for block in function.blocks:
        block.instructions = [
            inst for inst in block.instructions if not folded.intersection(inst.writes[:1])
        ]


def _with_literal(function: MFunction, user: MInst, temp: Temp) -> MInst | None:
    assert isinstance(temp.recipe, Imm)
    if not user.opcode or user.opcode.format not in VECTOR_ALU_FORMATS:
        return None
    uses = list(user.uses)
    for index, type in enumerate(user.opcode.uses):
        if uses[index] == Virtual((temp,)):
            uses[index] = Imm(temp.recipe.bits & (1 << type.bits) - 1)
    twin = user.with_operands(user.defs, uses)
    instruction = lower(twin)
    if temp in twin.reads or instruction is None:
        return None
    shrink(instruction, function.target)
    try:
        encode(instruction, function.target, function.wave_size)
    except EncodingError:
        return None
    return twin
