"""Finds a stencil's addresses from that of its centre.

`base + (i + d << k)` takes three instructions for each `d`. As `(base + (i << k)) + (d << k)` it
takes one, and the rest is shared. The optimiser cannot do this while offsets are extended words.

Needs words, and value numbering after it. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.nodes import Block, Const, Function, Inst, Value
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import erase_if_unused


class _Centre(NamedTuple):
    base: Value
    element: Value
    shift: Value


class _Neighbour(NamedTuple):
    address: Inst
    op: ops.Op
    distance: Value


def share_centres(function: Function, context: PassContext) -> bool:
    b, changed = context.builder(function), False
    for block in function.blocks:
        stencils, present = _stencils(block)
        replacements: dict[Inst, Value] = {}
        for centre, all_of_them in sorted(stencils.items(), key=lambda it: -len(it[1])):
            neighbours = [it for it in all_of_them if it.address not in replacements]
            shared = len({it.distance for it in neighbours}) + 2 * (centre not in present)
            for address, op, distance in neighbours if shared < 2 * len(neighbours) else ():
                b.at(address)
                middle = b(ops.IADD, centre.base, b(ops.SHL, centre.element, centre.shift))
                replacements[address] = b(op, middle, b(ops.SHL, distance, centre.shift))
        for address, replacement in replacements.items():
            address.replace_uses(replacement)
        for address in replacements:
            erase_if_unused(address)
        changed |= bool(replacements)
    return changed


def _stencils(block: Block) -> tuple[dict[_Centre, list[_Neighbour]], set[_Centre]]:
    """The neighbours of each possible centre, and the addresses that the block has as they are."""
    found = [(inst, centre) for inst in block.listed() for centre in _as_address(inst)]
    stencils: dict[_Centre, list[_Neighbour]] = {}
    for inst, (base, index, shift) in found:
        if index.op in (ops.IADD, ops.ISUB) and _would_go(index):
            orders = [index.args] if index.op is ops.ISUB else [index.args, index.args[::-1]]
            for middle, distance in orders:
                neighbour = _Neighbour(inst, index.op, distance)
                stencils.setdefault(_Centre(base, middle, shift), []).append(neighbour)
    return stencils, {centre for _, centre in found}


def _as_address(inst: Inst) -> Iterator[_Centre]:
    for base, offset in (inst.args, inst.args[::-1]) if inst.op is ops.IADD else ():
        if offset.op is ops.SHL and isinstance(offset.args[1], Const):
            yield _Centre(base, *offset.args)


def _would_go(index: Value) -> bool:
    """Whether the index and its shifted form serve one address and nothing else."""
    if not isinstance(index, Inst) or len(index.users) > 1:
        return False
    return all(len(shifted.users) == 1 for shifted in index.users)
