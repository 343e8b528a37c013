"""Takes derivatives four at a time: they are texture fetches, which move a whole register."""

from __future__ import annotations

from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Texture
from lanewise.backend.vliw.prepare.dwords import padded
from lanewise.ir import ops
from lanewise.ir.attributes import Derivative
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.ir.types import B32, vector_of
from lanewise.passes.context import PassContext

_OPCODES = ("GET_GRADIENTS_H", "GET_GRADIENTS_V")


def lower_derivatives(function: Function, context: PassContext) -> bool:
    b, traits = context.builder(function), context.options.target.vliw
    has_fine = traits is not None and traits.interpolates_in_shader
    groups = [group for block in function.blocks for group in _groups(block)]
    for group in groups:
        axis, fine = group[0].attr
        how = Texture(_OPCODES[axis], 0, modifier=int(fine and has_fine))
        args = padded([inst.args[0] for inst in group])
        fetch = b.at(group[0]).insert(
            machine.TEXTURE_IN_QUAD, vector_of(B32, 4), args, how, INVARIANT
        )
        for inst, result in zip(group, b.members(fetch), strict=False):
            inst.replace_with(result)
    return bool(groups)


def _groups(block: Block) -> list[list[Inst]]:
    """A derivative joins an earlier one, if its argument is at hand there."""
    positions: dict[object, int] = {}
    groups: list[list[Inst]] = []
    open_groups: dict[Derivative, list[Inst]] = {}
    for position, inst in enumerate(block):
        positions[inst] = position
        if inst.op is ops.DERIVATIVE:
            group = open_groups.get(inst.attr, [])
            if not 0 < len(group) < 4 or positions.get(inst.args[0], -1) >= positions[group[0]]:
                groups.append(group := [])
                open_groups[inst.attr] = group
            group.append(inst)
    return groups
