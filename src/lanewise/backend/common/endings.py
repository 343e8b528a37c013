"""How a function ends: its one return, and the outputs of a vertex or pixel shader."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.interface import Wiring
from lanewise.ir import ops
from lanewise.ir.attributes import Output, OutputKind
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Undef, Value, const, float_const, undef
from lanewise.ir.types import B32, VOID
from lanewise.passes.context import PassContext

_MOST_PARAMETERS = 32
_POSITION_KINDS = (OutputKind.POSITION, OutputKind.MISC, OutputKind.CLIP)

Rows = list[list[Value]]


def unify_returns(function: Function, context: PassContext) -> None:
    ends = [block for block in function.blocks if not block.succs]
    if len(ends) < 2 and all(block.terminator.op is ops.RETURN for block in ends):
        return
    builder = context.builder(function)
    last = function.new_block("return")
    types = function.result.members or [function.result] * (function.result is not VOID)
    results = [last.add_phi(type) for type in types]
    for block in ends:
        end = block.terminator
        for phi, value in zip(results, end.args or map(undef, types), strict=True):
            phi.add_arg(value)
        builder.at(end).jump(last)
        end.erase()
    builder.at_end(last).insert(ops.RETURN, VOID, results)


def take_outputs(b: Builder) -> dict[Output, list[Value]]:
    """Leaves the builder at the return."""
    function = b.function
    ends = [block.terminator for block in function.blocks if not block.succs]
    if not ends:
        raise UnsupportedError("the shader never ends", function.location)
    b.at(ends[0])
    outputs = {}
    for inst in function.instructions():
        if inst.op is ops.OUTPUT:
            if not all(isinstance(arg, Undef) for arg in inst.args):
                outputs[inst.attr] = list(inst.args)
            b.location = inst.location or b.location
            inst.erase()
    return dict(sorted(outputs.items()))


def take_vertex_outputs(b: Builder, wiring: Wiring) -> tuple[Rows, Rows]:
    """The positions and the parameters, in the order that it notes in `wiring`."""
    outputs = take_outputs(b)
    origin = [const(B32, 0)] * 3 + [float_const(B32, 1)]
    position = outputs.get(Output(OutputKind.POSITION), [undef(B32)] * 4)
    outputs[Output(OutputKind.POSITION)] = [
        default if isinstance(value, Undef) else value
        for value, default in zip(position, origin, strict=True)
    ]
    positions = [output for kind in _POSITION_KINDS for output in outputs if output.kind is kind]
    parameters = [output for output in outputs if output.kind is OutputKind.PARAMETER]
    wiring.positions = [f"{kind}{at if kind is OutputKind.CLIP else ''}" for kind, at in positions]
    wiring.parameters = [output.location for output in parameters]
    return [outputs[it] for it in positions], [outputs[it] for it in parameters]


def check_parameter_count(function: Function, wiring: Wiring) -> None:
    if len(wiring.parameters) > _MOST_PARAMETERS:
        problem = (
            f"the shader has {len(wiring.parameters)} varyings; the most is {_MOST_PARAMETERS}"
        )
        raise UnsupportedError(problem, function.location)
