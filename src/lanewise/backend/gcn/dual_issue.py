"""Pairs nearby independent vector operations, so that RDNA 3 and 4 issue two in one cycle.

Needs physical registers with the waits in place, and runs before the hazards are resolved. The
later operation of a pair moves up to the earlier, and never past a wait, a branch or anything that
it depends on. The encoder decides which pairs are legal.
"""

from __future__ import annotations

from itertools import product

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.footprint import VGPRS, Step, step_of
from lanewise.isa.encode import EncodingError, encode
from lanewise.isa.formats.dual import can_lead, dual, dual_opcodes
from lanewise.isa.instruction import VGPR0, Instruction, Reg
from lanewise.isa.opcodes import Unit, opcode_table
from lanewise.isa.targets import Feature, Target

# Moving further would undo the spacing that scheduling put between results and their uses.
_WINDOW = 8

_EVEN_VGPRS = VGPRS // 3
_REVERSED = {"v_sub_f32": "v_subrev_f32", "v_subrev_f32": "v_sub_f32", "v_fmaak_f32": "v_fmaak_f32"}
_HIDDEN_EFFECTS = ("s_setreg", "s_getpc", "s_movrel", "v_movrel", "v_swaprel")


def pair_instructions(blocks: list[CodeBlock], target: Target, wave_size: int) -> None:
    if wave_size != 32 or not target.has(Feature.DUAL_ISSUE):
        return
    pairable = {opcode.name for opcode in dual_opcodes(target).values()}
    for block in blocks:
        steps = [step_of(instruction, target, wave_size) for instruction in block.instructions]
        forms = [_forms(step.instruction, pairable, target) for step in steps]
        taken: set[int] = set()
        block.instructions = []
        for index, step in enumerate(steps):
            if index not in taken:
                pair = _take_partner(index, steps, forms, taken, target) if forms[index] else None
                block.instructions.append(pair or step.instruction)


def _forms(instruction: Instruction, pairable: set[str], target: Target) -> list[Instruction]:
    """Each way of writing the instruction as half of a pair."""
    name, defs, uses = instruction.name, instruction.defs, instruction.uses
    if name == "v_fma_f32" and uses[2] == defs[0]:
        name, uses = "v_fmac_f32", uses[:2]
    if name not in pairable or instruction.modifiers.keys() - {"e64"}:
        return []
    forms = [Instruction(name, defs, uses, location=instruction.location)]
    commutes = "commutative" in opcode_table(target)[name].flags
    if swapped_name := name if commutes else _REVERSED.get(name):
        swapped = (uses[1], uses[0], *uses[2:])
        forms.append(Instruction(swapped_name, defs, swapped, location=instruction.location))
    return [form for form in forms if _has_vgpr_second(form)]


def _has_vgpr_second(form: Instruction) -> bool:
    if len(form.uses) == 1:
        return True
    second = form.uses[2 if form.name == "v_fmamk_f32" else 1]
    return isinstance(second, Reg) and second.first >= VGPR0


def _take_partner(
    index: int, steps: list[Step], forms: list[list[Instruction]], taken: set[int], target: Target
) -> Instruction | None:
    first = steps[index]
    # Both halves read before either writes, so the partner may overwrite a source of the first.
    read, written = 0, first.writes
    for later in range(index + 1, min(index + 1 + _WINDOW, len(steps))):
        if later in taken:
            continue
        step = steps[later]
        if step.opcode.unit in (Unit.CONTROL, Unit.BRANCH) or step.name.startswith(_HIDDEN_EFFECTS):
            break
        movable = not (step.reads & written or step.writes & (read | written))
        if forms[later] and movable and _in_different_banks(first, step):
            pair = _legal_pair(forms[index], forms[later], target)
            if pair:
                taken.add(later)
                return pair
        read |= step.reads
        written |= step.writes
    return None


def _in_different_banks(a: Step, b: Step) -> bool:
    return bool(a.writes & _EVEN_VGPRS) != bool(b.writes & _EVEN_VGPRS)


def _legal_pair(
    firsts: list[Instruction], seconds: list[Instruction], target: Target
) -> Instruction | None:
    for a, b in product(firsts, seconds):
        pair = dual(a, b) if can_lead(a.name) else dual(b, a)
        try:
            encode(pair, target, 32)
        except EncodingError:
            continue
        return pair
    return None
