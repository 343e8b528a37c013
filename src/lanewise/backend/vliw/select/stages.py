"""Selects what the launch gives a shader, and a vertex or pixel shader's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backend.common.frame import align_up
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw import mir
from lanewise.backend.vliw.mir import Alu, Constant, Part, Placed, Source, Temp, Transfer
from lanewise.backend.vliw.select.conditions import test_of
from lanewise.backend.vliw.select.registers import fresh, swizzled
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector, as_sources
from lanewise.codeobject.program import Data, HiddenArgument
from lanewise.codeobject.vliw import slots
from lanewise.interface import Wiring
from lanewise.ir import ops
from lanewise.ir.attributes import Space, System
from lanewise.ir.nodes import Inst
from lanewise.isa.vliw import alu as isa
from lanewise.isa.vliw.control import Export
from lanewise.isa.vliw.fetch import MASKED

_HIDDEN = {
    System.GROUP_COUNT: "hidden_block_count_{}",
    System.GROUP_SIZE: "hidden_group_size_{}",
    System.GLOBAL_OFFSET: "hidden_global_offset_{}",
    System.WORK_DIMENSIONS: "hidden_grid_dims",
}
# The GPR, and the channel of the first axis.
_HOMES = {
    System.LOCAL_ID: (0, 0),
    System.GROUP_ID: (1, 0),
    System.VERTEX_ID: (0, 0),
    System.INSTANCE_ID: (0, 3),
}
_PIXEL_BITS = {
    System.FRAG_COORD: slots.POSITION,
    System.FRONT_FACING: slots.FACE,
    System.SAMPLE_ID: slots.SAMPLE_ID,
    System.SAMPLE_MASK: slots.COVERAGE,
}
_SAMPLING_POINTS = ("sample", "center", "centroid")
_VEC_210 = 5  # The only bank swizzle that interpolation works with.
_WAVES_PER_ENGINE, _LANES_PER_WAVE = 256, 64  # As the return resources are laid out.


def begin(s: Selector) -> None:
    """Note the memories that preparation laid out, and the registers that the launch fills."""
    whole, interface = s.whole, s.module.interface
    memories = {variable.space: variable for variable in s.module.variables}
    whole.kernel.lds_bytes = memories[Space.SHARED].size
    whole.kernel.scratch_bytes = memories[Space.PRIVATE].size
    if (data := memories[Space.CONSTANT]).contents:
        whole.data.append(Data(data.name, data.contents, data.align))
    whole.launch_registers = 2 if interface.stage == "compute" else 1
    if interface.stage == "fragment":
        wiring = _wiring(s)
        bits = {_pixel_bit(inst) for inst in s.module.entry.instructions()}
        wiring.pixel_inputs = sum(1 << bit for bit in bits if bit is not None)
        filled = [register + 1 for register, _ in slots.pixel_input_homes(wiring).values()]
        whole.launch_registers = max([len(wiring.interpolation), *filled])


def _wiring(s: Selector) -> Wiring:
    assert s.module.interface.wiring is not None
    return s.module.interface.wiring


def _pixel_bit(inst: Inst) -> int | None:
    if inst.op is ops.BARYCENTRIC:
        first = slots.PERSPECTIVE if inst.attr.perspective else slots.LINEAR
        return first + _SAMPLING_POINTS.index(inst.attr.at)
    if inst.op is ops.SYSTEM and inst.attr.kind in _PIXEL_BITS:
        return _PIXEL_BITS[inst.attr.kind] + int(inst.attr.axis)
    return None


def _pixel_input(s: Selector, inst: Inst) -> Pieces:
    register, channel = slots.pixel_input_homes(_wiring(s))[_pixel_bit(inst) or 0]
    return tuple(s.input(register, channel + n) for n in range(len(inst.type.members) or 1))


def _hidden(s: Selector, name: str) -> Pieces:
    """Those that are read follow the explicit arguments, a dword each."""
    known = s.whole.kernel.hidden_arguments
    hidden = next((it for it in known if it.kind == name), None)
    if hidden is None:
        start = align_up(s.module.interface.argument_bytes, 8)
        known.append(hidden := HiddenArgument(name, start + 4 * len(known), 4))
    return (Constant(slots.ARGUMENT_BUFFER, hidden.offset // 4),)


def _system(s: Selector, inst: Inst) -> Pieces:
    kind, axis = inst.attr
    if kind in _HOMES:
        register, channel = _HOMES[kind]
        return (s.input(register, channel + axis),)
    if kind in _PIXEL_BITS:
        return _pixel_input(s, inst)
    return (_lane(s),) if kind is System.LANE_ID else _hidden(s, _HIDDEN[kind].format("xyz"[axis]))


def _lane(s: Selector) -> Temp:
    """The count in x adds the one in y."""
    lane, everyone = Temp("lane"), as_sources([-1])
    low = Part("MBCNT_32LO_ACCUM_PREV_INT", lane, everyone, slot=0)
    s.emit(Alu([low, Part("MBCNT_32HI_INT", None, list(everyone), slot=1)]))
    return lane


def _return_index(s: Selector, _: Inst) -> Pieces:
    engine, wave = (
        mir.Special(isa.Source(isa.Kind.SPECIAL, number))
        for number in (isa.Special.SE_ID, isa.Special.HW_WAVE_ID)
    )
    place = s.alu("MULADD_UINT24", engine, _WAVES_PER_ENGINE, wave)
    return (s.alu("MULADD_UINT24", place, _LANES_PER_WAVE, _lane(s)),)


def _parameter(s: Selector, location: int, channel: int) -> Source:
    number = _wiring(s).parameters.index(location)
    return Source(mir.Special(isa.Source(isa.Kind.PARAMETER, number, channel)))


def _interpolate_pair(s: Selector, inst: Inst) -> Pieces:
    (location, half), results = inst.attr, fresh(2)
    i, j = (s.in_register(s.atom(arg)) for arg in inst.args)
    used = {2 * half + user.attr: results[user.attr] for user in inst.users}
    if 2 * half + 1 in used:
        opcode, taken = ("INTERP_XY", "INTERP_ZW")[half], range(4)
    else:
        opcode, taken = ("INTERP_X", "INTERP_Z")[half], range(2 * half, 2 * half + 2)
    parts = [
        Part(
            opcode,
            used.get(slot),
            [Source(i if slot % 2 else j), _parameter(s, location, slot)],
            slot=slot,
            fields={"bank_swizzle": _VEC_210},
        )
        for slot in taken
    ]
    s.emit(Alu(parts))
    return results


def _flat_input(s: Selector, inst: Inst) -> Pieces:
    result, (location, channel) = Temp(), inst.attr
    s.emit(Alu([Part("INTERP_LOAD_P0", result, [_parameter(s, location, channel)], slot=channel)]))
    return (result,)


def _kill(s: Selector, inst: Inst) -> None:
    relation, kind, sources = test_of(s, inst.args[0], True)
    test = Part(f"KILL{relation}{kind}", None, sources)
    s.emit(Alu([test], writes=mir.LANES, ends_clause=True))


def _export(s: Selector, inst: Inst) -> None:
    kind, base = inst.attr
    data, swizzle = swizzled(s, inst.args, MASKED)

    def build(inputs: Sequence[Placed], _: Sequence[Placed]) -> list[Export]:
        return [Export(kind, base, inputs[0].register, swizzle(inputs[0]))]

    s.emit(Transfer("EXPORT", "control", [data], [], build, mir.LANES, mir.EXPORTS))


HANDLERS: Handlers = {
    ops.SYSTEM: _system,
    ops.BARYCENTRIC: _pixel_input,
    ops.FLAT_INPUT: _flat_input,
    machine.CONSTANT_DATA: lambda s, _: _hidden(s, slots.CONSTANT_DATA),
    machine.RETURN_INDEX: _return_index,
    machine.INTERPOLATE_PAIR: _interpolate_pair,
    machine.INTERPOLATED: lambda s, inst: (s.input(*inst.attr),),
    machine.KILL: _kill,
    machine.EXPORT: _export,
}
