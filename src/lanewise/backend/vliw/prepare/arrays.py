"""Keeps private arrays in registers, indexed through AR, while there is room.

An array is cut into columns, one for each dword of its element, so that one index serves them all.
A long array of narrow elements would fill one channel of many GPRs, so it is folded into four
columns, and the index's low bits select among them.

Needs legal accesses. Takes only arrays whose address goes nowhere else.
"""

from __future__ import annotations

from lanewise.analysis.known_bits import KnownBits
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Column, Element
from lanewise.backend.vliw.prepare.dwords import add
from lanewise.backend.vliw.prepare.rows import ROW_BYTES, by_dwords, locate, row_bytes
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Inst, Value, const
from lanewise.ir.types import B32, VOID
from lanewise.isa.vliw.occupancy import gpr_limit
from lanewise.passes.context import PassContext
from lanewise.passes.private_arrays import find_arrays

_MOST_ARRAY_GPRS = 64
_OTHER_GPRS = 16  # What arrays leave for the shader's other values.
_SHORT_COLUMN = 16  # Folding one of these would save too few GPRs to pay for its selects.


def index_in_registers(function: Function, context: PassContext) -> bool:
    arrays, room = find_arrays(function), _array_gprs(context)
    if not arrays:
        return False
    b = context.builder(function)
    known = KnownBits(function, context.module.interface, context.options.wave_size)
    # Several long columns can stand side by side.
    longest = min(max(_SHORT_COLUMN, sum(variable.size for variable in arrays) // 12), room)
    channels = [0] * 4  # The rows that each has given away.
    columns: list[Column] = []
    for variable in sorted(arrays, key=lambda variable: variable.size):
        pointers, accesses = arrays[variable]
        stride = row_bytes(accesses, 0) or ROW_BYTES
        if stride > variable.size or (ROW_BYTES % stride == 0 and variable.size > longest * stride):
            stride = ROW_BYTES
        length, taken, own = -(-variable.size // stride), list(channels), []
        for number in range(len(columns), len(columns) + stride // 4):
            own.append(Column(variable.name, number, length, taken.index(min(taken))))
            taken[own[-1].channel] += length
        if max(taken) > room or not length:
            continue
        channels = taken
        columns += own
        for pointer in pointers:
            if pointer.op is ops.ADDRESS:
                pointer.replace_with(const(B32, 0))
        for access in accesses:
            _Indexing(b.at(access), access, own, known).rewrite()
    return bool(columns)


def _array_gprs(context: PassContext) -> int:
    options, interface = context.options, context.module.interface
    lanes = interface.workgroup_lanes if interface.stage == "compute" else 1
    waves = max(-(-lanes // options.wave_size), options.min_waves or 1)
    gprs = min(gpr_limit(options.target, waves), options.max_vgprs or 2 * _MOST_ARRAY_GPRS)
    return min(max(gprs - _OTHER_GPRS, gprs // 3), _MOST_ARRAY_GPRS)


class _Indexing:
    """One access. Its index counts units, of which a row has one, two or four."""

    def __init__(self, b: Builder, access: Inst, columns: list[Column], known: KnownBits) -> None:
        self._b, self._access, self._columns, self._known = b, access, columns, known
        self._unit = row_bytes([access], 4 * len(columns)) // 4  # In dwords.
        self._ways = len(columns) // self._unit
        self._place = locate(b, access, 4 * self._unit)

    def rewrite(self) -> None:
        by_dwords(self._b, self._access, self._place.shift, self._read, self._write)

    def _read(self, count: int) -> list[Value]:
        b, dwords = self._b, []
        places = [self._candidates(dword) for dword in range(count)]
        rows = [self._contents(row, elements) for _, row, elements in places]
        for (unit, _, _), found in zip(places, rows, strict=True):
            for bit in (1, 2)[: self._ways // 2]:
                is_odd = b(ops.INE, b(ops.AND, unit, bit), 0)
                pairs = zip(found[1::2], found[::2], strict=True)
                found = [b(ops.SELECT, is_odd, *pair) for pair in pairs]
            dwords += found
        return dwords

    def _write(self, dwords: list[Value]) -> None:
        b = self._b
        for dword, value in enumerate(dwords):
            unit, row, elements = self._candidates(dword)
            values = [value]
            if self._ways > 1:
                way = b(ops.AND, unit, self._ways - 1)
                kept = enumerate(self._contents(row, elements))
                values = [b(ops.SELECT, b(ops.IEQ, way, at), value, old) for at, old in kept]
            for element, new in zip(elements, values, strict=True):
                b.insert(machine.ARRAY_WRITE, VOID, [row, new], element)

    def _contents(self, row: Value, elements: list[Element]) -> list[Value]:
        return [self._b.insert(machine.ARRAY_READ, B32, [row], element) for element in elements]

    def _candidates(self, dword: int) -> tuple[Value, Value, list[Element]]:
        """The unit of one of its dwords, the index of its row, and where in that row it may be.

        A stray index is clamped, so that it cannot reach the registers of other values.
        """
        b, (index, first, channel, _) = self._b, self._place
        further, column = divmod(channel + dword, self._unit)
        first, last = first + further, self._columns[0].length - 1
        highest = self._known.facts(index, self._access.block).umax + first
        row = unit = add(b, index, first)
        if self._ways > 1:
            row = b(ops.LSHR, unit, self._ways // 2)
        if first < 0 or highest // self._ways > last:
            row, first = b(ops.UMIN, row, last), 0
        elif self._ways == 1:
            row = index
        else:
            first = 0
        return unit, row, [Element(it, first) for it in self._columns[column :: self._unit]]
