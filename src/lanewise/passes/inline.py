"""Replaces calls with their callees' bodies, from the leaves of the call graph up.

Each function is tidied once its own calls are gone, so that no work is repeated for each copy.
Needs reducible functions. Leaves only the functions that are still called, and gives the entry
point those private variables of the module that no other function uses.
"""

from __future__ import annotations

from dataclasses import replace

from lanewise.analysis.calls import CallGraph
from lanewise.analysis.cost import cost_of_blocks
from lanewise.errors import UnsupportedError
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.clone import clone_region
from lanewise.ir.edges import add_edge, split_block
from lanewise.ir.nodes import Block, Function, Inst, Module, Value, undef
from lanewise.ir.order import block_order
from lanewise.ir.types import HANDLES, VOID
from lanewise.passes.arguments import pass_by_value, remove_dead_arguments
from lanewise.passes.context import PassContext
from lanewise.passes.simplify_cfg import simplify_cfg
from lanewise.passes.sroa import replace_members, sroa

# A call is kept only if the callee has this many instructions, and its copies would add this many.
LARGE_FUNCTION = 300
LARGE_GROWTH = 3000
MAX_WITHOUT_CALLS = 1_000_000
MAX_COPIED = 4_000_000  # Instructions, over the whole module. hashcat's kernels reach 1,300,000.
# Above this many levels of calls, inlining goes down a chain, lest each level copy all below it.
_MOST_LEVELS = 12
# Real code never expands this far, so if it does, refusal need not wait for `MAX_COPIED`.
_HOPELESS_SIZE, _HOPELESS_COPIED = 1 << 32, 100_000


def inline(context: PassContext) -> bool:
    module = context.module
    graph = CallGraph(module)
    target, stage = context.options.target, module.interface.stage
    has_calls = stage == "compute" and not target.vliw
    if not has_calls:
        _refuse_explosion(module, graph, target.name if target.vliw else f"a {stage} shader")
    changed = False
    callers = {call: caller for caller, calls in graph.calls.items() for call in calls}
    kept: set[Function] = set()
    sizes: dict[Function, int] = {}
    heights: dict[Function, int] = {}
    postponed: dict[Function, list[Inst]] = {}  # Calls that are inlined once their function is.
    copied = 0
    most_copied = _HOPELESS_COPIED if _expanded_size(module, graph) > _HOPELESS_SIZE else MAX_COPIED
    for function in graph.bottom_up:
        calls = [call for call in graph.calls[function] if should_inline(call, graph, kept)]
        heights[function] = 1 + max((heights[call.attr] for call in calls), default=0)
        inlined = sum(sizes[call.attr] for call in calls)
        if heights[function] > _MOST_LEVELS and _has_one_copy(function, graph):
            sroa(function, context)
            postponed[function], sizes[function] = calls, len(function.listed()) + inlined
            continue
        copied += inlined
        if copied > most_copied:
            problem = f"its calls nest so that inlining copies over {most_copied:,} instructions"
            raise UnsupportedError(problem, calls[0].location)
        pending = calls.copy()
        while pending:  # Last first: each split then moves few instructions.
            call = pending.pop()
            inner, values = postponed.get(call.attr, []), _inline_call(function, call, context)
            pending += [copy for it in inner if isinstance(copy := values.get(it), Inst)]
        if calls:
            changed = True
            simplify_cfg(function, context)
        if function is module.entry or function in graph.recursive:
            continue
        sroa(function, context)
        sizes[function] = len(function.listed())
        sites = graph.sites[function]
        if has_calls and _is_worth_keeping(function, len(sites)):
            kept.add(function)
            changed |= pass_by_value(function, {call: callers[call] for call in sites}, context)
            changed |= remove_dead_arguments(function, sites)
    called = CallGraph(module).sites
    for function, sites in called.items():
        changed |= remove_dead_arguments(function, sites)
    changed |= len(called) < len(module.functions)
    module.functions = [function for function in module.functions if function in called]
    return _localize_variables(module) or changed


def _has_one_copy(function: Function, graph: CallGraph) -> bool:
    is_inlined = function.inline is not False and function not in graph.recursive
    return is_inlined and len(graph.sites[function]) == 1


def _expanded_size(module: Module, graph: CallGraph) -> int:
    """With every call inlined. Nested ones can double the code at each level."""
    sizes: dict[Function, int] = {}
    for function in graph.bottom_up:
        inlined = sum(sizes.get(call.attr, 0) for call in graph.calls[function])
        sizes[function] = cost_of_blocks(function.blocks) + inlined
    return sizes[module.entry]


def _refuse_explosion(module: Module, graph: CallGraph, owner: str) -> None:
    if _expanded_size(module, graph) > MAX_WITHOUT_CALLS:
        raise UnsupportedError(
            f"{owner}'s calls are all inlined, which here would make"
            f" more than {MAX_WITHOUT_CALLS:,} instructions",
            module.entry.location,
        )


def should_inline(call: Inst, graph: CallGraph, kept: set[Function]) -> bool:
    return call.attr not in graph.recursive and (call.attr not in kept or _needs_inlining(call))


def _is_worth_keeping(callee: Function, call_count: int) -> bool:
    if callee.inline is not None:
        return not callee.inline
    size = cost_of_blocks(callee.blocks)
    return size >= LARGE_FUNCTION and size * (call_count - 1) >= LARGE_GROWTH


def _needs_inlining(call: Inst) -> bool:
    """A handle cannot be passed; a stack or constant pointer would hide what it points to."""
    if call.type in HANDLES or any(member in HANDLES for member in call.type.members):
        return True
    for arg in call.args:
        while arg.op is ops.PTRADD or arg.op is ops.SPACE_CAST:
            arg = arg.args[0]
        if arg.type in HANDLES or arg.op is ops.ADDRESS:
            return True
    callee: Function = call.attr
    return any(
        inst.op is ops.ADDRESS
        and inst.attr.space is Space.PRIVATE
        and inst.attr not in callee.variables
        for inst in callee.instructions()
    )


def _inline_call(caller: Function, call: Inst, context: PassContext) -> dict[Value, Value]:
    """Returns the copy of each of the callee's values."""
    callee: Function = call.attr
    head = call.block
    tail = split_block(caller, call)
    values: dict[Value, Value] = {
        inst: call.args[inst.attr] for inst in callee.entry.listed() if inst.op is ops.PARAMETER
    }
    copies = clone_region(context.module, caller, block_order(callee), values)
    fresh = {variable: replace(variable) for variable in callee.variables}
    caller.variables += fresh.values()
    head.insert(Inst(ops.JUMP, VOID, location=call.location))
    add_edge(head, copies[callee.entry])
    returned = []
    for block in copies.values():
        _adopt(block, call, fresh)
        end = block.terminator
        if end.op is ops.RETURN:
            returned.append(list(end.args))
            block.insert(Inst(ops.JUMP, VOID, location=end.location))
            end.erase()
            add_edge(block, tail)
    types = call.type.members or [call.type] * (call.type is not VOID)
    results = [
        tail.add_phi(type, [row[index] for row in returned]) if returned else undef(type)
        for index, type in enumerate(types)
    ]
    replace_members(call, results)
    return values


def _adopt(block: Block, call: Inst, fresh: dict[Variable, Variable]) -> None:
    """Library code has no source of its own, and is charged to the line that calls it."""
    for inst in block.listed():
        if inst.location is None:
            inst.location = call.location
        if inst.op is ops.ADDRESS:
            inst.attr = fresh.get(inst.attr, inst.attr)


def _localize_variables(module: Module) -> bool:
    elsewhere = {
        inst.attr
        for function in module.functions[1:]
        for inst in function.instructions()
        if inst.op is ops.ADDRESS
    }
    local = [v for v in module.variables if v.space is Space.PRIVATE and v not in elsewhere]
    module.entry.variables += local
    moved = set(local)
    module.variables = [variable for variable in module.variables if variable not in moved]
    return bool(local)
