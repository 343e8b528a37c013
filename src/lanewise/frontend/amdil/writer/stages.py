"""Thread ids, and a pixel shader's inputs, outputs, derivatives and discards."""

from __future__ import annotations

from lanewise.frontend.amdil.declarations import INTERPOLATION_MODES, MAX_INPUTS
from lanewise.frontend.amdil.writer.memory import Writer
from lanewise.frontend.amdil.writer.text import Cell, Text, cannot
from lanewise.frontend.dxil.signatures import INTERPOLATIONS
from lanewise.ir import ops
from lanewise.ir.attributes import OutputKind, System
from lanewise.ir.nodes import Inst, Undef
from lanewise.ir.ops import Op

_SYSTEM_REGISTERS = {
    System.LOCAL_ID: "vTidInGrp",
    System.GROUP_ID: "vThreadGrpId",
    System.FRAG_COORD: "vWinCoord0",
}
_MODES = {INTERPOLATIONS.get(number): name for name, number in INTERPOLATION_MODES.items()}


def _system(text: Text, inst: Inst) -> None:
    kind, axis = inst.attr
    if kind not in _SYSTEM_REGISTERS:
        raise cannot(f"the system value {kind}")
    if kind is System.FRAG_COORD:
        text.declare("dcl_input_position_interp(linear_noperspective) vWinCoord0")
    text.emit(f"mov {text.cell(inst):d}, {Cell(_SYSTEM_REGISTERS[kind], axis)}")


def _input(text: Text, inst: Inst) -> None:
    location, component = inst.attr
    weights = [it.args[0] if it.op is ops.EXTRACT else it for it in inst.args]
    modes = [it.attr for it in weights if isinstance(it, Inst) and it.op is ops.BARYCENTRIC]
    if len(modes) < len(weights) or location >= MAX_INPUTS:
        raise cannot("an input that is interpolated at an offset, or that the rasteriser makes")
    mode = _MODES[modes[0] if modes else None]
    if text.interpolations.setdefault(location, mode) != mode:
        raise cannot("one input register that is interpolated in two ways")
    text.declare(f"dcl_input_generic_interp({mode}) v{location}")
    text.emit(f"mov {text.cell(inst):d}, {Cell(f'v{location}', component)}")


def _output(text: Text, inst: Inst) -> None:
    kind, location = inst.attr
    written = {at: it for at, it in enumerate(inst.args) if not isinstance(it, Undef)}
    if kind is OutputKind.COLOR:
        register = f"o{location}"
        texels = [it.texel for it in text.module.interface.outputs if it.location == location]
        if set(texels) - {"float"}:
            raise cannot("a render target of integers")
        text.declare(f"dcl_output_generic {register}")
    elif kind is OutputKind.DEPTH and set(written) <= {0}:
        register = "oDepth"
        text.declare("dcl_odepth")
    else:
        raise cannot("a stencil reference or a sample mask as an output")
    text.emit(*[f"mov {Cell(register, at):d}, {text.cell(it)}" for at, it in written.items()])


def _derivative(text: Text, inst: Inst) -> None:
    name = f"ds{'xy'[inst.attr.axis]}{'_fine' * inst.attr.fine}"
    text.emit(f"{name} {text.cell(inst):d}, {text.cell(inst.args[0])}")


def _discard(text: Text, inst: Inst) -> None:
    text.emit(f"discard_logicalnz {text.cell(inst.args[0])}")


WRITERS: dict[Op, Writer] = {
    ops.SYSTEM: _system,
    ops.BARYCENTRIC: lambda text, inst: None,
    ops.INTERPOLATE: _input,
    ops.FLAT_INPUT: _input,
    ops.OUTPUT: _output,
    ops.DERIVATIVE: _derivative,
    ops.DEMOTE: _discard,
    ops.DISCARD: _discard,
}
