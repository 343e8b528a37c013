"""Turns reads and writes of register components into SSA values.

Within a block, a read gives what was last written. The first read of a component that the block
has not written gives a placeholder, which `finish` replaces once the whole CFG is known.
"""

from __future__ import annotations

from collections import defaultdict

from lanewise.ir import edges, ops
from lanewise.ir.nodes import Block, Function, Inst, Value
from lanewise.ir.order import block_order
from lanewise.ir.types import B32
from lanewise.passes.ssa import Slot, SsaBuilder


class RegisterFile:
    """Components go by the names that their values get, such as "r3.x"."""

    def __init__(self) -> None:
        self._written: defaultdict[Block, dict[str, Value]] = defaultdict(dict)
        self._inherited: defaultdict[Block, dict[str, Inst]] = defaultdict(dict)

    def read(self, block: Block, name: str) -> Value:
        value = self._written[block].get(name) or self._inherited[block].get(name)
        if value is None:
            value = self._inherited[block][name] = Inst(ops.PARAMETER, B32)
        return value

    def write(self, block: Block, name: str, value: Value) -> None:
        self._written[block][name] = value

    def finish(self, function: Function) -> None:
        """Also removes the blocks that nothing reaches."""
        reached = set(block_order(function))
        edges.remove_blocks(function, [it for it in function.blocks if it not in reached])
        slots = {name: Slot(B32, name) for read in self._inherited.values() for name in read}
        for block in function.blocks:
            for name in self._written[block].keys() & slots.keys():
                slots[name].written_in[block] = None
        ssa = SsaBuilder(function)
        for block in ssa.order:
            actual: dict[Value, Value] = {}
            for name, placeholder in self._inherited[block].items():
                actual[placeholder] = ssa.read(slots[name], block)
                placeholder.replace_uses(actual[placeholder])
            for name, value in self._written[block].items():
                if name in slots:
                    ssa.write(slots[name], block, actual.get(value, value))
        ssa.finish()
