"""Marks runs of like loads as clauses, which no other wave's accesses can come between.

That keeps neighbouring loads together in the cache. It runs last, since nothing may be put inside
a clause.
"""

from __future__ import annotations

from itertools import groupby

from lanewise.backend.gcn.code import CodeBlock
from lanewise.isa.instruction import Imm, Instruction
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import Feature, Target

_KINDS = ("buffer_load", "global_load", "image_load", "image_sample", "image_gather")
_FEWEST, _MOST = 3, 63


def form_clauses(blocks: list[CodeBlock], target: Target, wave_size: int) -> None:
    if "s_clause" not in opcode_table(target):
        return
    # RDNA 1 can hang on a scattered image address in a clause.
    kinds = _KINDS[:2] if target.has(Feature.NSA_TO_VMEM_HAZARD) else _KINDS
    for block in blocks:
        code = []
        for kind, group in groupby(block.instructions, lambda inst: _kind(inst, kinds)):
            run = list(group)
            if kind and len(run) >= _FEWEST:
                length = Imm(min(len(run), _MOST) - 1)
                code.append(Instruction("s_clause", (), (length,), {}, run[0].location))
            code += run
        block.instructions = code


def _kind(instruction: Instruction, kinds: tuple[str, ...]) -> str | None:
    return next((kind for kind in kinds if instruction.name.startswith(kind)), None)
