"""The optimiser's last word on a module: which variables and bindings it still uses."""

from __future__ import annotations

from lanewise.interface import Binding, Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.nodes import Const, Function, Inst, Module
from lanewise.passes.context import PassContext


def drop_unused(context: PassContext) -> bool:
    """Drop the variables that nothing mentions, and mark which bindings `run` needs."""
    module = context.module
    bindings = module.interface.bindings
    variables: set[Variable] = set()
    used: set[int] = set()
    for function in module.functions:
        for inst in function.instructions():
            if inst.op is ops.ADDRESS:
                variables.add(inst.attr)
            elif inst.op is ops.RESOURCE:
                used.add(inst.attr.binding)
            elif inst.op is ops.LOAD and inst.attr.space is Space.ARGUMENT:
                used.update(_bindings_read(inst, bindings))
    changed = False
    owners: list[Module | Function] = [module, *module.functions]
    for owner in owners:
        kept = [variable for variable in owner.variables if variable in variables]
        changed |= len(kept) < len(owner.variables)
        owner.variables = kept
    for index, binding in enumerate(bindings):
        changed |= binding.used != (index in used)
        binding.used = index in used
    return changed


def _bindings_read(load: Inst, bindings: list[Binding]) -> list[int]:
    """A load at an offset that is not constant may read any value, but nothing else."""
    pointer = load.args[0]
    if isinstance(pointer, Const):
        start = pointer.bits + load.attr.offset
        end = start + load.type.size
        return [i for i, b in enumerate(bindings) if b.offset < end and start < b.offset + b.size]
    return [index for index, binding in enumerate(bindings) if binding.kind is Kind.VALUE]
