"""Passes a lane's local id to each function that needs it, since only the kernel is given it."""

from __future__ import annotations

from lanewise.analysis.calls import CallGraph
from lanewise.ir import ops
from lanewise.ir.attributes import System
from lanewise.ir.nodes import Function, Inst
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext


def pass_local_ids(context: PassContext) -> bool:
    module = context.module
    pending = module.functions[1:]
    if not pending:
        return False
    graph = CallGraph(module)
    callers = {call: caller for caller, calls in graph.calls.items() for call in calls}
    parameters: dict[tuple[Function, int], Inst] = {}
    while pending:
        function = pending.pop()
        for inst in function.instructions():
            if inst.op is not ops.SYSTEM or inst.attr.kind is not System.LOCAL_ID:
                continue
            key = function, inst.attr.axis
            if key not in parameters:
                parameter = Inst(ops.PARAMETER, B32, attr=len(function.parameters))
                parameters[key] = function.entry.insert(parameter, function.entry.first)
                function.parameters.append(B32)
                for call in graph.sites[function]:
                    call.add_arg(context.builder(callers[call]).at(call).system(*inst.attr))
                    if callers[call] is not module.entry:
                        pending.append(callers[call])
            inst.replace_with(parameters[key])
    return bool(parameters)
