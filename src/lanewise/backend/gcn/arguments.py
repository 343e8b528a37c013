"""A function's view of the kernel's argument segment.

Selection takes temps from here as it pleases. Once dead code is gone, `load_all` fetches those
still in use with as few scalar loads as will cover them.
"""

from __future__ import annotations

from lanewise.backend.common.frame import align_up
from lanewise.backend.gcn.mir import MFunction, MInst, Temp, Virtual, fresh
from lanewise.codeobject.program import HiddenArgument
from lanewise.interface import Interface
from lanewise.ir.attributes import Space, System
from lanewise.isa.encode import offset_range
from lanewise.isa.instruction import Imm

SCALAR_LOADS = {
    1: "s_load_dword",
    2: "s_load_dwordx2",
    4: "s_load_dwordx4",
    8: "s_load_dwordx8",
    16: "s_load_dwordx16",
}

# Code object version 5 fixes each one's name, offset and size.
_HIDDEN: dict[System | Space, tuple[str, int, int]] = {
    System.GROUP_COUNT: ("hidden_block_count_{}", 0, 4),
    System.GROUP_SIZE: ("hidden_group_size_{}", 12, 2),
    System.GLOBAL_OFFSET: ("hidden_global_offset_{}", 40, 8),
    System.WORK_DIMENSIONS: ("hidden_grid_dims", 64, 2),
    Space.PRIVATE: ("hidden_private_base", 192, 4),
    Space.SHARED: ("hidden_shared_base", 196, 4),
}


class Arguments:
    def __init__(self, interface: Interface, pointer: Virtual) -> None:
        self.explicit_bytes = interface.argument_bytes
        self.pointer = pointer
        self.hidden: dict[HiddenArgument, None] = {}
        self._dwords: dict[int, Temp] = {}
        self._tuple_interiors: set[int] = set()  # A load should not end just before these.

    def at(self, offset: int, dwords: int) -> Virtual:
        """The temps that hold the argument segment from a dword-aligned offset on."""
        first = offset // 4
        indices = [index % (1 << 30) for index in range(first, first + dwords)]  # Offsets wrap.
        for index in indices:
            if index not in self._dwords:
                self._dwords[index] = temp = Temp(False)
                temp.recipe = 4 * index
        if dwords in SCALAR_LOADS and first % min(dwords, 4) == 0:
            self._tuple_interiors.update(indices[1:])
        return Virtual(self._dwords[index] for index in indices)

    def hidden_argument(self, kind: System | Space, axis: int = 0) -> HiddenArgument:
        name, offset, size = _HIDDEN[kind]
        offset += align_up(self.explicit_bytes, 8) + size * axis
        hidden = HiddenArgument(name.format("xyz"[axis]), offset, size)
        self.hidden[hidden] = None
        return hidden

    def load_all(self, function: MFunction) -> None:
        read = {temp for inst in function.instructions() for temp in inst.reads}
        wanted = {index for index, temp in self._dwords.items() if temp in read}
        self.hidden = {hidden: None for hidden in self.hidden if hidden.offset // 4 in wanted}
        ends = [self.explicit_bytes, *(hidden.offset + hidden.size for hidden in self.hidden)]
        loads = []
        while wanted:
            span = self._best_span(wanted, align_up(max(ends), 4) // 4)
            temps = Virtual(self._dwords[i] if i in wanted else Temp(False) for i in span)
            loads += self.load(function, temps, 4 * span.start)
            wanted.difference_update(span)
        # A callee must first move its parameters out of their fixed registers.
        entry = function.blocks[0].instructions
        parameters = {temp for parameter in function.parameters for temp in parameter}
        start = sum(not parameters.isdisjoint(inst.reads) for inst in entry)
        entry[start:start] = loads

    def load(self, function: MFunction, temps: Virtual, offset: int) -> list[MInst]:
        load = function.make(SCALAR_LOADS[len(temps)], [temps], [self.pointer, None], offset=offset)
        assert load.opcode is not None
        if offset in offset_range(load.opcode, function.target):
            return [load]
        index = fresh(False)
        load = function.make(load.name, [temps], [self.pointer, index])
        return [function.make("s_mov_b32", [index], [Imm(offset)]), load]

    def _best_span(self, wanted: set[int], end: int) -> range:
        """The smallest load that takes the first dword wanted, and as many others as it can."""
        first = min(wanted)
        spans = [
            range(start, start + size)
            for size in SCALAR_LOADS
            for start in range(first - first % min(size, 4), max(first - size, -1), -min(size, 4))
            if start + size <= max(end, first + 1)
        ]

        def merit(span: range) -> tuple[bool, int]:
            splits_tuple = span.stop in self._tuple_interiors and span.stop in wanted
            return not splits_tuple, len(wanted.intersection(span))

        return max(spans, key=merit)
