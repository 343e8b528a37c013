"""What is worked out once about a function's body, for every kernel that reaches it.

Unoptimised code keeps each parameter and each `const` variable in an alloca that is written
once. Treating such a slot as a name for its value halves the IR that the optimiser is given,
and lets an image, a sampler or a format string be recognised where it is used.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.dominators import DominatorTree
from lanewise.errors import InputError
from lanewise.frontend.llvm.model import BasicBlock, Body, Function, Instruction, Value


class Plan(NamedTuple):
    order: list[BasicBlock]  # The reachable blocks, each after those that dominate it.
    slots: set[Value]  # Allocas whose one store dominates all their other uses, which are loads.


def make_plan(body: Body) -> Plan:
    predecessors: dict[BasicBlock, list[BasicBlock]] = {block: [] for block in body.blocks}
    for block in body.blocks:
        for successor in block.successors:
            predecessors[successor].append(block)
    if predecessors[body.blocks[0]]:
        raise InputError("a branch leads to this function's entry block", body.location)
    tree = DominatorTree(body.blocks[0], lambda it: it.successors, predecessors.__getitem__)
    _access_allocas_directly(tree.order)
    return Plan(tree.order, _write_once_slots(tree))


def _access_allocas_directly(blocks: list[BasicBlock]) -> None:
    """Some versions of clang reach every alloca through a cast to the generic space."""
    casts: dict[Value, Value] = {
        inst: inst.operands[0]
        for inst in blocks[0].instructions
        if inst.opcode == "addrspacecast" and getattr(inst.operands[0], "opcode", "") == "alloca"
    }
    unused = set(casts)
    for block in blocks if casts else ():
        for inst in block.instructions:
            if inst.opcode in ("load", "store") and inst.operands[-1] in casts:
                inst.operands = [*inst.operands[:-1], casts[inst.operands[-1]]]
            unused.difference_update(inst.operands)
    blocks[0].instructions = [inst for inst in blocks[0].instructions if inst not in unused]


def _is_lifetime_marker(inst: Instruction) -> bool:
    callee = inst.operands[0] if inst.opcode == "call" else None
    return isinstance(callee, Function) and callee.name.startswith("llvm.lifetime.")


def _write_once_slots(tree: DominatorTree[BasicBlock]) -> set[Value]:
    slots: set[Value] = {inst for inst in tree.order[0].instructions if inst.opcode == "alloca"}
    stores: dict[Value, tuple[BasicBlock, Value]] = {}
    for block in tree.order:
        for inst in block.instructions:
            if slots.isdisjoint(inst.operands) or _is_lifetime_marker(inst):
                continue
            slot = inst.operands[-1]
            if inst.opcode not in ("load", "store") or inst.detail.volatile:
                slots.difference_update(inst.operands)
            elif inst.opcode == "store":
                slots.discard(inst.operands[0])
                if slot in stores:
                    slots.discard(slot)
                stores[slot] = block, inst.operands[0]
            elif slot not in stores or not _reads_whole(tree, stores[slot], block, inst):
                slots.discard(slot)
    return slots


def _reads_whole(
    tree: DominatorTree[BasicBlock], store: tuple[BasicBlock, Value], block: BasicBlock, load: Value
) -> bool:
    return store[1].type is load.type and tree.dominates(store[0], block)
