"""Checks everything that passes may assume about the IR: links, types and dominance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from lanewise.analysis.dominators import dominator_tree
from lanewise.errors import Error, InternalError, Location
from lanewise.interface import Kind
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.nodes import Block, Function, Inst, Module
from lanewise.ir.types import BUFFER, IMAGE, SAMPLER, VOID
from lanewise.ir.verify import instruction_faults

Fault = tuple[Inst | Block, str]

_SUCCESSOR_COUNTS = {ops.JUMP: 1, ops.BRANCH: 2}
_HANDLES = {
    Kind.CONSTANT_BUFFER: (BUFFER,),
    Kind.STORAGE_BUFFER: (BUFFER,),
    Kind.TYPED_BUFFER: (BUFFER,),
    Kind.IMAGE: (IMAGE, BUFFER),
    Kind.SAMPLER: (SAMPLER,),
    Kind.SAMPLED_IMAGE: (IMAGE, SAMPLER),
}


def verify_module(
    module: Module, error: Callable[[str, Location | None], Error] = InternalError
) -> None:
    """Raise `error` at the first fault. It is `InputError` for IR that a user wrote."""
    for message in _module_faults(module):
        raise error(f"invalid IR: {message}", None)
    for function in module.functions:
        for culprit, message in _function_faults(module, function):
            if isinstance(culprit, Block):
                where = f"block '{culprit.name}'"
                location = culprit.last.location if culprit.last else None
            else:
                from lanewise.ir.text.printer import format_instruction

                where, location = f"`{format_instruction(function, culprit)}`", culprit.location
            raise error(f"invalid IR in @{function.name}: {where} {message}", location)


def _module_faults(module: Module) -> Iterator[str]:
    if not module.functions or not all(function.blocks for function in module.functions):
        yield "a module needs a function, and a function needs a block"
    if module.entry.parameters or module.entry.result is not VOID:
        yield "the entry function must have no parameters and no result"
    for variable in module.variables:
        yield from _variable_faults(variable, (Space.PRIVATE, Space.SHARED, Space.CONSTANT))
    for function in module.functions:
        for variable in function.variables:
            yield from _variable_faults(variable, (Space.PRIVATE,))


def _variable_faults(variable: Variable, spaces: tuple[Space, ...]) -> Iterator[str]:
    if variable.space not in spaces:
        yield f"variable ${variable.name} cannot be {variable.space} here"
    if variable.size < 0 or variable.align < 1 or variable.align.bit_count() != 1:
        yield f"variable ${variable.name} has an impossible size or alignment"
    if (variable.contents is not None) != (variable.space is Space.CONSTANT):
        yield f"variable ${variable.name} must have contents if, and only if, it is constant"
    if variable.contents is not None and len(variable.contents) != variable.size:
        yield f"the contents of ${variable.name} are not of its size"


def _function_faults(module: Module, function: Function) -> Iterator[Fault]:
    """Each check relies on those before it, so only the first fault may be taken."""
    blocks = Counter(function.blocks)
    if function.entry.preds:
        yield function.entry, "is the entry, but has a predecessor"
    for block in function.blocks:
        yield from _list_faults(block, function)
        yield from _edge_faults(block, blocks)
    position = {inst: index for index, inst in enumerate(function.instructions())}
    owned = {*module.functions, *module.variables, *function.variables}
    for inst in position:
        yield from _use_faults(inst, position)
        for message in instruction_faults(function, inst):
            yield inst, message
        if isinstance(inst.attr, Function | Variable) and inst.attr not in owned:
            yield inst, "names something that is not in the module, or is another function's"
        if inst.op is ops.RESOURCE:
            bindings = module.interface.bindings
            if not 0 <= inst.attr.binding < len(bindings):
                yield inst, "names a binding that the interface does not have"
            if inst.type not in _HANDLES.get(bindings[inst.attr.binding].kind, ()):
                yield inst, f"does not fit a {bindings[inst.attr.binding].kind} binding"
    yield from _dominance_faults(function, position)


def _list_faults(block: Block, function: Function) -> Iterator[Fault]:
    previous, inst = None, block.first
    while inst is not None:
        if inst.block is not block or inst.prev is not previous:
            yield block, "has a broken instruction list"
        if previous and previous.op.ends_block:
            yield inst, "follows the end of its block"
        if inst.op is ops.PHI and previous and previous.op is not ops.PHI:
            yield inst, "is not at the top of its block"
        if inst.op is ops.PHI and len(inst.args) != len(block.preds):
            yield inst, f"needs a value for each of {len(block.preds)} predecessors"
        if inst.op is ops.PARAMETER and block is not function.entry:
            yield inst, "is not in the entry block"
        previous, inst = inst, inst.next
    if previous is None or previous is not block.last or not previous.op.ends_block:
        yield block, "does not end in a terminator"


def _edge_faults(block: Block, blocks: Counter[Block]) -> Iterator[Fault]:
    if blocks[block] > 1:
        yield block, "is in the function twice"
    if len(block.succs) != _SUCCESSOR_COUNTS.get(block.terminator.op, 0):
        yield block.terminator, f"has {len(block.succs)} successors"
    if len(set(block.succs)) < len(block.succs) or len(set(block.preds)) < len(block.preds):
        yield block, "has two edges to or from one block"
    for successor in block.succs:
        if successor not in blocks or block not in successor.preds:
            yield block, f"has a one-sided or stale edge to '{successor.name}'"
    for pred in block.preds:
        if pred not in blocks or block not in pred.succs:
            yield block, f"has a one-sided or stale edge from '{pred.name}'"


def _use_faults(inst: Inst, position: dict[Inst, int]) -> Iterator[Fault]:
    for index, arg in enumerate(inst.args):
        if isinstance(arg, Inst):
            if arg not in position:
                yield inst, f"has an erased or foreign {arg.op} as argument {index}"
            if inst not in arg.users:
                yield inst, f"is missing from the use list of argument {index}"
    for user, count in inst.users.items():
        if user not in position or not count or user.args.count(inst) != count:
            yield inst, f"has a stale {user.op} in its use list"


def _dominance_faults(function: Function, position: dict[Inst, int]) -> Iterator[Fault]:
    tree = dominator_tree(function)
    for block in tree.order:
        for inst in block:
            is_phi = inst.op is ops.PHI
            for index, arg in enumerate(inst.args):
                at = block.preds[index] if is_phi else block
                if not isinstance(arg, Inst) or at not in tree.position:
                    continue
                if arg.block is at:
                    available = is_phi or position[arg] < position[inst]
                else:
                    available = arg.block in tree.position and tree.dominates(arg.block, at)
                if not available:
                    yield inst, f"is not dominated by its argument {index}, a {arg.op}"
