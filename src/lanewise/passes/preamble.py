"""Uniformity hoisting: work that is the same for a whole dispatch moves into a kernel of its own.

That kernel, the preamble, runs once with one lane and stores its results in a small buffer; the
shader loads them through the scalar cache. A value is worth a slot if computing it costs clearly
more than loading it.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace

from lanewise.analysis.aliasing import is_invariant, pointer_sources
from lanewise.analysis.cost import can_speculate, cost, shared_costs
from lanewise.analysis.dominators import dominator_tree
from lanewise.interface import (
    PREAMBLE_BINDING,
    PREAMBLE_SUFFIX,
    ArrayLayout,
    Binding,
    Kind,
    ScalarLayout,
)
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space
from lanewise.ir.builder import Builder
from lanewise.ir.clone import copy_of
from lanewise.ir.nodes import Function, Inst, Module, Value, const
from lanewise.ir.types import B32, B64, VOID, Type

MIN_GAIN = 3  # Instructions that a value must save.
MAX_VALUES = 32


def extract_preamble(module: Module) -> Module | None:
    """Take the preamble out of `module`. Both then have a last binding for the results."""
    uniform = _uniform_work(module.entry)
    results = _choose_results(uniform)
    if not results:
        return None
    offsets, size = {}, 0
    for result in sorted(results, key=lambda inst: -inst.type.bits):
        offsets[result] = size
        size += _stored_type(result).size
    layout = ArrayLayout(ScalarLayout("uint32"), size // 4, 4)
    binding = Binding(PREAMBLE_BINDING, Kind.POINTER, layout=layout, restrict=True)
    module.interface.add(binding)
    preamble = _build_preamble(module, uniform, offsets)
    builder = Builder(module, module.entry)
    for result, offset in offsets.items():
        builder.at(result)
        access = Access(Space.CONSTANT, offset=offset)
        (loaded,) = builder.load(_results_pointer(builder), access, _stored_type(result))
        result.replace_with(builder.resize(loaded, result.type))
    return preamble


def _uniform_work(function: Function) -> dict[Inst, None]:
    """What depends only on the arguments, and can run whichever way the branches would go."""
    dominators = dominator_tree(function)
    ends = [block for block in dominators.order if not block.succs]
    found: dict[Inst, None] = {}
    for block in dominators.order:
        always_runs = all(dominators.dominates(block, end) for end in ends)
        for inst in block:
            if inst.op is ops.SYSTEM or (inst.op is ops.ADDRESS and inst.attr.contents is None):
                continue
            if not inst.op.pure and not (inst.op.reads and is_invariant(inst)):
                continue
            is_fed = all(arg in found for arg in inst.args if isinstance(arg, Inst))
            if is_fed and (always_runs or can_speculate(inst)):
                found[inst] = None
    return found


def _choose_results(uniform: dict[Inst, None]) -> list[Inst]:
    """A pointer stays, so that alias analysis can still follow it."""
    gains = shared_costs(uniform, cost)
    results = [
        inst
        for inst in uniform
        if inst.type.bits
        and inst.op is not ops.PTRADD
        and gains[inst] >= MIN_GAIN
        and any(
            user not in uniform or not user.type.bits or user.op is ops.PTRADD
            for user in inst.users
        )
        and not _is_address(inst)
    ]
    chosen = set(sorted(results, key=lambda inst: -gains[inst])[:MAX_VALUES])
    return [inst for inst in results if inst in chosen]


def _is_address(inst: Inst) -> bool:
    """Addresses of constant data differ between the two kernels."""
    pending: list[Value] = [inst]
    while pending:
        value = pending.pop()
        if value.op is ops.ADDRESS:
            return True
        pending += pointer_sources(value)
    return False


def _stored_type(result: Inst) -> Type:
    return B64 if result.type is B64 else B32


def _results_pointer(builder: Builder) -> Value:
    offset = builder.module.interface.bindings[-1].offset
    return builder.load(const(B32, offset), Access(Space.ARGUMENT, 8), B64)[0]


def _build_preamble(module: Module, uniform: dict[Inst, None], offsets: dict[Inst, int]) -> Module:
    name = module.interface.entry + PREAMBLE_SUFFIX
    interface = replace(deepcopy(module.interface), entry=name, workgroup_size=(1, 1, 1))
    interface.bindings[-1].writable = True
    function = Function(name, location=module.entry.location)
    tables = [variable for variable in module.variables if variable.contents is not None]
    preamble = Module(interface, [function], tables, module.flush_denormals)
    builder = Builder(preamble, function)
    pointer = _results_pointer(builder)
    copies: dict[Value, Value] = {}
    for inst in uniform:  # What no result needs is dead, and goes when the preamble is compiled.
        copies[inst] = builder.block.insert(copy_of(inst, [copies.get(a, a) for a in inst.args]))
    for result, offset in offsets.items():
        builder.location = result.location
        value = builder.resize(copies[result], _stored_type(result))
        builder.store(pointer, Access(Space.GLOBAL, offset=offset), value)
    builder.insert(ops.RETURN, VOID)
    return preamble
