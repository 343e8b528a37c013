"""Keeps wave ops inside the loop that the source has them in.

A block that ends in `break` or `return` is inside its structured loop, so lanes that take it in
different iterations run it apart. In a plain CFG it is outside the loop, where they would run it
together. An `anchor` branch, which is never taken, gives such a block a path to the header.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from lanewise.ir import edges, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Block, Function, Module, undef

StructuredLoop = tuple[Block, Block | None]  # The header, and the merge block if it is reached.


def anchor_wave_ops(module: Module, loops: dict[Function, list[StructuredLoop]]) -> None:
    """`loops` lists each function's loops, the outer ones first."""
    if not any(loops.values()):
        return
    sensitive = _blocks_with_wave_ops(module)
    for function, found in loops.items():
        if sensitive.isdisjoint(function.blocks):
            continue
        for header, merge in reversed(found):
            for block in _ways_out(header, merge):
                if block in sensitive:
                    _anchor(Builder(module, function), block, header)


def _blocks_with_wave_ops(module: Module) -> set[Block]:
    """Barriers do not count: the whole workgroup reaches one together in any case."""
    callers: dict[Function, list[tuple[Function, Block]]] = {}
    pending = []
    for function in module.functions:
        for inst in function.instructions():
            if inst.op is ops.CALL:
                callers.setdefault(inst.attr, []).append((function, inst.block))
            elif inst.op.convergent and inst.op is not ops.BARRIER:
                pending.append((function, inst.block))
    blocks = set()
    while pending:
        function, block = pending.pop()
        blocks.add(block)
        pending += callers.pop(function, [])
    return blocks


def _ways_out(header: Block, merge: Block | None) -> list[Block]:
    """The blocks of a structured loop that cannot reach its back edge."""
    inside = _reach([header], lambda block: (s for s in block.succs if s is not merge))
    latches = [block for block in header.preds if block in inside]
    if not latches:
        return []
    repeating = _reach(latches, lambda block: () if block is header else block.preds)
    return [block for block in inside if block not in repeating]


def _reach(starts: list[Block], steps: Callable[[Block], Iterable[Block]]) -> Collection[Block]:
    seen = dict.fromkeys(starts)
    pending = list(starts)
    while pending:
        for block in steps(pending.pop()):
            if block not in seen:
                seen[block] = None
                pending.append(block)
    return seen


def _anchor(b: Builder, block: Block, header: Block) -> None:
    b.location = block.terminator.location
    rest = edges.split_block(b.function, block.terminator)
    b.at_end(block).branch(b(ops.ANCHOR), rest, header)
    for phi in header.phis:
        phi.add_arg(undef(phi.type))
