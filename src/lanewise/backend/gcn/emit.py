"""Turns allocated machine IR into instructions on physical registers, with explicit branches.

On the way, edges are led past blocks that became empty, blocks that nothing reaches are dropped,
and each branch is turned so that the wave falls through where it can.
"""

from __future__ import annotations

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.mir import COPY, MBlock, MFunction, MInst, Operand, Scattered, Virtual
from lanewise.ir.order import reverse_postorder
from lanewise.isa import instruction as isa
from lanewise.isa.instruction import Distance, Instruction, Label, Reg, RegList

_PAIRS = {"scc0": "scc1", "vccz": "vccnz", "execz": "execnz"}
_OPPOSITE = {
    f"s_cbranch_{a}": f"s_cbranch_{b}" for pair in _PAIRS.items() for a, b in (pair, pair[::-1])
}


_SINGLE_REGISTERS = [Reg(number) for number in range(2 * isa.VGPR0)]
_MAY_INDEX = ("v_movrels_b32", "v_movreld_b32", "v_mov_b32")


def emit_blocks(function: MFunction) -> list[CodeBlock]:
    code = {
        block: CodeBlock(block.label, [new for inst in block.instructions if (new := lower(inst))])
        for block in function.blocks
    }
    for block in function.blocks:
        block.taken, block.next = (_past_empty(b, code) for b in (block.taken, block.next))
        if block.taken and block.taken is block.next:
            code[block].instructions.pop()
            block.taken = None
    reached = set(reverse_postorder(function.blocks[0], lambda block: block.successors))
    order = [block for block in function.blocks if block in reached]
    for block, following in zip(order, [*order[1:], None], strict=True):
        _end_block(block, following, code)
    return [code[block] for block in order]


def flatten(blocks: list[CodeBlock]) -> list[Instruction | Label]:
    """The code in a row, with only the labels that something names."""
    instructions = [inst for block in blocks for inst in block.instructions]
    named = {use.name for inst in instructions for use in inst.uses if isinstance(use, Label)}
    distances = (use for inst in instructions for use in inst.uses if isinstance(use, Distance))
    origins = (distance.origin for distance in distances if not distance.high)
    items: list[Instruction | Label] = []
    for block in blocks:
        if block.label in named:
            items.append(Label(block.label))
        for inst in block.instructions:
            items.append(_narrowed(inst) if inst.name in _MAY_INDEX else inst)
            if inst.name == "s_getpc_b64":
                items.append(Label(next(origins)))
    return items


def _narrowed(move: Instruction) -> Instruction:
    """Until now an indexed move named its whole array, for the sake of waits and hazards."""
    move.defs, move.uses = (
        tuple(Reg(operand.first) if isinstance(operand, Reg) else operand for operand in side)
        for side in (move.defs, move.uses)
    )
    return move


def lower(inst: MInst) -> Instruction | None:
    defs, uses = tuple(map(_physical, inst.defs)), tuple(map(_physical, inst.uses))
    if inst.name == COPY and defs != uses:
        name = "v_mov_b32" if inst.writes[0].vector else "s_mov_b32"
        return Instruction(name, defs, uses, {}, inst.location)
    if inst.opcode is None:
        return None
    if "soft" not in inst.modifiers:
        # Operands beyond the opcode's own only told the allocator what the instruction touches.
        defs, uses = defs[: len(inst.opcode.defs)], uses[: len(inst.opcode.uses)]
    return Instruction(inst.name, defs, uses, dict(inst.modifiers), inst.location)


def _physical(operand: Operand) -> isa.Operand:
    if not isinstance(operand, Virtual):
        return operand
    first = operand[0].register
    if len(operand) == 1:
        return _SINGLE_REGISTERS[first]
    if isinstance(operand, Scattered) and any(
        t.register != first + i for i, t in enumerate(operand)
    ):
        return RegList(tuple(Reg(temp.register) for temp in operand))
    return Reg(first, len(operand))


def _past_empty(block: MBlock | None, code: dict[MBlock, CodeBlock]) -> MBlock | None:
    seen = set()
    while block and block.next and not code[block].instructions and block not in seen:
        seen.add(block)
        block = block.next
    return block


def _end_block(block: MBlock, following: MBlock | None, code: dict[MBlock, CodeBlock]) -> None:
    instructions = code[block].instructions
    taken, otherwise = block.taken, block.next
    if taken:
        branch = instructions[-1]
        if taken is following and otherwise:
            branch.name, taken, otherwise = _OPPOSITE[branch.name], otherwise, taken
        branch.uses = (Label(taken.label),)
    if otherwise and otherwise is not following:
        location = instructions[-1].location if instructions else None
        if not taken and [inst.name for inst in code[otherwise].instructions] == ["s_endpgm"]:
            instructions.append(Instruction("s_endpgm", location=location))
            otherwise = None
        else:
            instructions.append(
                Instruction("s_branch", (), (Label(otherwise.label),), {}, location)
            )
    code[block].successors = [code[target] for target in (taken, otherwise) if target]
