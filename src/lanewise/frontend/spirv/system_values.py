"""The built-in inputs of a compute shader."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins import dispatch, waves
from lanewise.frontend.spirv.context import Context
from lanewise.frontend.spirv.enums import BUILT_INS, Decoration, Mode
from lanewise.ir.attributes import System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32

Reader = Callable[[Builder], list[Value]]


def _each_axis(kind: System) -> Reader:
    return lambda b: [b.system(kind, axis) for axis in range(3)]


def _mask(relation: str) -> Reader:
    return lambda b: waves.mask_words(b, waves.lane_mask(b, relation))


_READERS: dict[str, Reader] = {
    "NumWorkgroups": _each_axis(System.GROUP_COUNT),
    "WorkgroupId": _each_axis(System.GROUP_ID),
    "WorkgroupSize": lambda b: [const(B32, size) for size in dispatch.group_size(b)],
    "SubgroupSize": lambda b: [b.system(System.WAVE_SIZE)],
    "NumSubgroups": lambda b: [dispatch.wave_count(b)],
    "SubgroupId": lambda b: [b.system(System.WAVE_ID)],
    "SubgroupLocalInvocationId": lambda b: [b.system(System.LANE_ID)],
    "SubgroupEqMask": _mask("=="),
    "SubgroupGeMask": _mask(">="),
    "SubgroupGtMask": _mask(">"),
    "SubgroupLeMask": _mask("<="),
    "SubgroupLtMask": _mask("<"),
    "DeviceIndex": lambda b: [const(B32, 0)],
}
_FROM_LOCAL_ID: dict[str, Callable[[Builder, list[Value]], list[Value]]] = {
    "LocalInvocationId": lambda b, local: local,
    "GlobalInvocationId": dispatch.global_id,
    "LocalInvocationIndex": lambda b, local: [dispatch.local_index(b, local)],
}


def system_value(context: Context, variable: int) -> list[Value]:
    if variable not in context.system_values:
        declared, b = context.declared, context.prologue
        number = declared.decorations_of(variable).get(Decoration.BUILT_IN, [-1])[0]
        if number not in BUILT_INS:
            name = declared.names.get(variable) or f"BuiltIn {number}"
            raise UnsupportedError(f"the input {name} does not exist in a compute shader")
        if "Subgroup" not in BUILT_INS[number] and not b.module.interface.workgroup_size:
            raise UnsupportedError(f"the input {BUILT_INS[number]} exists only in compute shaders")
        built_in, quads = BUILT_INS[number], [Mode.DERIVATIVE_QUADS] in context.program.modes
        if built_in in _FROM_LOCAL_ID:
            values = _FROM_LOCAL_ID[built_in](b, dispatch.local_id(b, quads))
        else:
            values = _READERS[built_in](b)
        type = declared.variables[variable].type
        if type.scalars == 1 and len(values) == 4:
            values = [waves.mask_of(b, values)]  # ARB_shader_ballot's masks are 64-bit numbers.
        context.system_values[variable] = [b.resize(value, type.number) for value in values]
    return context.system_values[variable]
