"""Refuses, by name and with its source line, what the chip has no means to do."""

from __future__ import annotations

from lanewise.backend.common.helpers import writes_memory
from lanewise.errors import UnsupportedError
from lanewise.interface import Dimension
from lanewise.ir import ops
from lanewise.ir.attributes import ImageAccess, System
from lanewise.ir.nodes import Const, Function, Inst
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext
from lanewise.passes.lowering.legal import LANE_READS, WAVE_FOLDS

_ACROSS_A_WAVE = (ops.BALLOT, ops.BITS_BELOW_LANE, *LANE_READS, *WAVE_FOLDS)


def refuse_impossible(function: Function, context: PassContext) -> bool:
    target = context.options.target
    is_old = target.vliw is not None and not target.vliw.has_compute
    if is_old and context.module.interface.stage == "compute":
        problem = f"{target} cannot run compute shaders, which need Evergreen or later"
        raise UnsupportedError(problem, function.location)
    for inst in function.instructions():
        if missing := _missing_everywhere(inst) or (is_old and _missing_before_evergreen(inst)):
            raise UnsupportedError(f"{target} has no {missing}", inst.location or function.location)
    return False


def _missing_everywhere(inst: Inst) -> str | None:
    op, how = inst.op, inst.attr
    if op is ops.CALL:
        return f"call stack, so cannot run the recursive function `{how.name}`"
    if op in _ACROSS_A_WAVE:
        return f"wave operations, such as `{op}`"
    if op is ops.SYSTEM and how.kind is System.WAVE_ID:
        return "wave operations, such as `wave_id`"
    if op is ops.CLOCK:
        return "clock for a shader to read"
    if op.reads and writes_memory(inst) and inst.type is not B32:
        return f"{inst.type.bits}-bit atomics"
    if not isinstance(how, ImageAccess):
        return None
    if "min_lod" in how.roles:
        return "clamp on a sample's level of detail"
    if op.writes and "lod" in how.roles:
        level = inst.args[how.roles.index("lod")]
        if not isinstance(level, Const) or level.bits:
            return "writes to an image's smaller mip levels"
    return "writes to multisampled images" if op.writes and how.multisampled else None


def _missing_before_evergreen(inst: Inst) -> str | None:
    op, how = inst.op, inst.attr
    if writes_memory(inst):
        return "stores or atomics on buffers and images"
    if op is ops.IMAGE_GATHER:
        return "texture gathers"
    if isinstance(how, ImageAccess) and how.dimension is Dimension.CUBE and how.arrayed:
        return "cube map arrays"
    if op is ops.SYSTEM and how.kind is System.LANE_ID:
        return "lane numbers"
    return None
