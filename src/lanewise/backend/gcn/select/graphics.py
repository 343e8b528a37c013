"""Selects interpolation and exports."""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn import mir
from lanewise.backend.gcn.machine_ops import Export
from lanewise.backend.gcn.mir import Operand, Virtual
from lanewise.backend.gcn.select.emitter import Pieces
from lanewise.backend.gcn.select.memory import DWORD_SUFFIXES
from lanewise.backend.gcn.select.selector import Handlers, Mask, Selector
from lanewise.ir import ops
from lanewise.ir.nodes import TRUE, Inst, Undef, Value
from lanewise.isa.instruction import Imm
from lanewise.isa.targets import Feature

_PROVOKING_VERTEX = Imm(2)
_NO_WAIT = 7
_RING_OFFSET_MASK, _RING_OFFSET_SHIFT = 0x7FFF, 9


def _attribute(s: Selector, inst: Inst) -> dict[str, int]:
    wiring = s.module.interface.wiring
    assert wiring is not None
    return {"attr": wiring.parameters.index(inst.attr.location), "attr_chan": inst.attr.component}


def _load_parameter(s: Selector, inst: Inst) -> Virtual:
    parameter = s.temps(True)
    s.emit("lds_param_load", [parameter], [], **_attribute(s, inst))
    return parameter


def _interpolate(s: Selector, inst: Inst) -> Pieces:
    i, j = (s.vector(arg) for arg in inst.args)
    if s.target.has(Feature.PARAMETER_LOADS):
        parameter = _load_parameter(s, inst)
        partial = s.valu("v_interp_p10_f32", parameter, i, parameter, wait_exp=_NO_WAIT)
        return s.valu("v_interp_p2_f32", parameter, j, partial, wait_exp=_NO_WAIT)
    result = s.temps(True)
    s.emit("v_interp_p1_f32", [result], [i], **_attribute(s, inst))
    s.emit("v_interp_p2_f32", [result], [j], **_attribute(s, inst))
    return result


def _flat_input(s: Selector, inst: Inst) -> Pieces:
    if s.target.has(Feature.PARAMETER_LOADS):
        first_lane = machine.quad_permute(0, 0, 0, 0).control
        return s.valu("v_mov_b32", _load_parameter(s, inst), dpp_ctrl=first_lane, bound_ctrl=1)
    result = s.temps(True)
    s.emit("v_interp_mov_f32", [result], [_PROVOKING_VERTEX], **_attribute(s, inst))
    return result


def _any_in_quad(s: Selector, inst: Inst) -> Mask:
    """A lane that is off just now may be true, for all that its bit says."""
    mask = s.mask(inst.args[0])
    possible = s.salu(s.mask_op("s_nand" if mask.inverted else "s_orn2"), mask.bits, s.exec)
    return Mask(s.salu(s.mask_op("s_wqm"), possible))


def _export_operands(s: Selector, export: Export, values: list[Value]) -> list[Operand]:
    operands: list[Operand] = [None if isinstance(v, Undef) else s.vector(v) for v in values]
    if export.packed and not s.target.has(Feature.PRIMITIVE_SHADERS):
        return [operands[0], operands[0], operands[1], operands[1]]
    return operands


def _export(s: Selector, inst: Inst) -> None:
    alive, *values = inst.args
    exports: tuple[Export, ...] = inst.attr
    rows = [_export_operands(s, e, values[4 * i : 4 * i + 4]) for i, e in enumerate(exports)]
    is_old = not s.target.has(Feature.PRIMITIVE_SHADERS)
    with s.glued():
        if alive is not TRUE:
            mask = s.mask(alive)
            stem = "s_andn2" if mask.inverted else "s_and"
            s.salu(s.mask_op(stem), s.exec, mask.bits, into=s.exec)
            s.keep_last()
        for export, operands in zip(exports, rows, strict=True):
            flags = {
                "done": export.done,
                "compr": export.packed and is_old,
                "vm": export.done and is_old and s.inputs.stage.is_pixel,
            }
            chosen = {name: 1 for name, on in flags.items() if on}
            sent = s.emit("exp", [], operands, target=export.target, **chosen)
            sent.effect, sent.loads, sent.stores = True, mir.ALL_MEMORY, mir.ALL_MEMORY


def _store_attribute(s: Selector, inst: Inst) -> None:
    ring, lane, *values = inst.args
    units = s.salu("s_and_b32", s.inputs.stage.ring_offset, _RING_OFFSET_MASK)
    data = s.vector(tuple(s.pieces(value)[0] for value in values))
    uses = [data, s.vector(lane), s.scalar(s.pieces(ring)[:4])]
    uses.append(s.salu("s_lshl_b32", units, _RING_OFFSET_SHIFT))
    policy = {"scope": 2} if s.target.has(Feature.CACHE_SCOPES) else {"glc": 1}
    name = f"buffer_store_{DWORD_SUFFIXES[len(data)]}"
    store = s.emit(name, [], uses, idxen=1, offset=inst.attr, **policy)
    store.effect, store.loads, store.stores = True, mir.DEVICE, mir.DEVICE


HANDLERS: Handlers = {
    ops.BARYCENTRIC: lambda s, inst: s.inputs.stage.vectors[inst.attr],
    ops.INTERPOLATE: _interpolate,
    ops.FLAT_INPUT: _flat_input,
    machine.ENTER_QUADS: lambda s, _: Mask(s.inputs.pixels, within=s.lanes),
    machine.ANY_IN_QUAD: _any_in_quad,
    machine.EXPORT: _export,
    machine.STORE_ATTRIBUTE: _store_attribute,
    machine.WAVE_INFO: lambda s, _: s.inputs.stage.wave_info,
    machine.PRIMITIVE: lambda s, _: s.inputs.stage.primitive,
}
