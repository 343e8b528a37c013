"""Wraps a vertex or pixel shader's main function in an entry point that feeds and drains it.

Inputs and outputs are private variables to the shader. The wrapper fills the parts of the inputs
that any function reads, calls main, and exports the parts of the outputs that any writes.
"""

from __future__ import annotations

from itertools import groupby

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.packing import regroup
from lanewise.frontend.spirv.context import Context
from lanewise.frontend.spirv.enums import Decoration, Storage
from lanewise.frontend.spirv.ports import Port, ports_of
from lanewise.frontend.spirv.stage_inputs import InputReader
from lanewise.frontend.spirv.types import Form, in_memory
from lanewise.interface import Varying
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Output, OutputKind, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import CONSTANT, Function, Inst, Module, Value, undef
from lanewise.ir.types import B32, B64, VOID

MAX_DISTANCES = 8
MAX_COLORS = 8

_PER_SAMPLE = ("SampleId", "SamplePosition")
_BUILT_IN_OUTPUTS = {
    "Position": (OutputKind.POSITION, 0),
    "PointSize": (OutputKind.MISC, 0),
    "Layer": (OutputKind.MISC, 2),
    "ViewportIndex": (OutputKind.MISC, 3),
    "ClipDistance": (OutputKind.CLIP, 0),
    "CullDistance": (OutputKind.CLIP, 0),
    "FragDepth": (OutputKind.DEPTH, 0),
    "FragStencilRef": (OutputKind.DEPTH, 1),
    "SampleMask": (OutputKind.DEPTH, 2),
}

Located = list[tuple[Variable, Port]]


def wrap_stage(context: Context, main: Function, listed: list[int]) -> None:
    """`listed` has the variables that the entry point declares, used or not."""
    b, interface = context.b, context.program.module.interface
    accesses = _accesses(context.program.module)
    declared_inputs, inputs = _ports(context, listed, Storage.INPUT, accesses)
    declared_outputs, outputs = _ports(context, listed, Storage.OUTPUT, accesses)
    reader = InputReader(context, _clip_count(declared_inputs, inputs))
    for variable, port in inputs:
        b.location = variable.location
        reader.fill(b.address(variable), port)
    b.location = main.location
    b.call(main)
    _export(b, outputs, _clip_count(declared_outputs, outputs))
    b.insert(ops.RETURN, VOID)
    if interface.stage == "vertex":
        for port in declared_inputs:
            for dword in () if port.built_in else port.dwords:
                reader.declare_attribute(port, dword // 4)
        interface.outputs = _varyings(declared_outputs)
        return
    read = {port.name for _, port in inputs}
    interface.inputs = _varyings([port for port in declared_inputs if port.name in read])
    interface.outputs = _varyings([port for _, port in outputs])
    assert interface.wiring is not None
    interface.wiring.per_sample = any(
        port.built_in in _PER_SAMPLE or Decoration.SAMPLE in port.decorations for _, port in inputs
    )


def _ports(
    context: Context, listed: list[int], storage: Storage, accesses: dict[Variable, list[Inst]]
) -> tuple[list[Port], Located]:
    """All the ports of one direction, and those that are read or written."""
    lasting = context.program.allocator.lasting
    declared: list[Port] = []
    used: Located = []
    for id, found in context.declared.variables.items():
        if found.storage == storage and (id in lasting or id in listed):
            ports = ports_of(context.declared, id)
            declared += ports
            for variable in lasting.get(id, ()):
                users = accesses.get(variable, [])
                ignored = ops.LOAD if storage is Storage.OUTPUT else ops.STORE
                used += ((variable, port) for port in _touched(ports, users, ignored))
    return declared, used


def _accesses(module: Module) -> dict[Variable, list[Inst]]:
    found: dict[Variable, list[Inst]] = {}
    for function in module.functions:
        for inst in function.entry:
            if inst.op is ops.ADDRESS:
                found.setdefault(inst.attr, []).extend(inst.users)
    return found


def _touched(ports: list[Port], users: list[Inst], ignored: ops.Op) -> list[Port]:
    """An access by a variable index may reach all of the member that it starts in."""
    offsets: set[int] = set()
    members: set[int | None] = set()
    member_at = {port.offset: port.member for port in ports}
    pending = [(user, True) for user in users]
    while pending:
        inst, exact = pending.pop()
        if inst.op is ops.PTRADD and inst.args[1].op is not CONSTANT:
            pending += ((user, False) for user in inst.users)
        elif inst.op not in (ops.LOAD, ops.STORE):
            return ports
        elif inst.op is not ignored and exact:
            size = inst.type.size + sum(arg.type.size for arg in inst.args[1:])
            offsets.update(range(inst.attr.offset, inst.attr.offset + size))
        elif inst.op is not ignored:
            members.add(member_at.get(inst.attr.offset))
    return [port for port in ports if port.offset in offsets or port.member in members]


def _clip_count(declared: list[Port], used: Located) -> int:
    """Cull distances follow the clip distances, if any of those are in use."""
    if all(port.built_in != "ClipDistance" for _, port in used):
        return 0
    return sum(port.built_in == "ClipDistance" for port in declared)


def _export(b: Builder, outputs: Located, clip_count: int) -> None:
    exports: dict[Output, list[Value]] = {}
    for variable, port in outputs:
        if port.built_in == "PrimitiveShadingRate":
            continue
        kind, first = _destination(b, port, clip_count)
        for dword, word in enumerate(_words(b, variable, port), first):
            exports.setdefault(Output(kind, dword // 4), [undef(B32)] * 4)[dword % 4] = word
    for output, words in exports.items():
        b.insert(ops.OUTPUT, VOID, words, output)


def _destination(b: Builder, port: Port, clip_count: int) -> tuple[OutputKind, int]:
    if not port.built_in:
        if b.module.interface.stage == "vertex":
            return OutputKind.PARAMETER, port.dword
        if port.dword >= 4 * MAX_COLORS:
            raise UnsupportedError(f"'{port.name}' lies past the last of {MAX_COLORS} colours")
        return OutputKind.COLOR, port.dword
    if port.built_in not in _BUILT_IN_OUTPUTS:
        raise UnsupportedError(f"the built-in output {port.name or port.built_in} is not supported")
    kind, first = _BUILT_IN_OUTPUTS[port.built_in]
    dword = first + port.dword + (clip_count if port.built_in == "CullDistance" else 0)
    if dword >= MAX_DISTANCES:
        raise UnsupportedError(f"there are over {MAX_DISTANCES} clip and cull distances")
    return kind, dword


def _words(b: Builder, variable: Variable, port: Port) -> list[Value]:
    part = in_memory(port.type.number)
    (value,) = b.load(b.address(variable), Access(Space.PRIVATE, part.size, port.offset), part)
    if part is B64:
        return regroup(b, [value], B32)
    if port.type.form is Form.FLOAT and part is not B32:
        return [b(ops.FCONVERT, value, type=B32)]
    return [b.resize(value, B32, port.type.signed)]


def _varyings(ports: list[Port]) -> list[Varying]:
    dwords = [(port, dword) for port in ports if not port.built_in for dword in port.dwords]
    varyings: list[Varying] = []
    for (name, location), group in groupby(dwords, lambda pair: (pair[0].name, pair[1] // 4)):
        (port, first), *rest = group
        last = rest[-1][1] if rest else first
        label = f"{name}.high" if varyings and varyings[-1].name == name else name
        varyings.append(Varying(label, location, first % 4, last - first + 1, port.texel))
    return varyings
