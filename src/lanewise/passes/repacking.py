"""Takes numbers out of, and packs them into, a row of wider or narrower ones."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.types import B8, B16, B32, B64, Type


def cut_value(builder: Builder, parts: Sequence[Value], offset: int, type: Type) -> Value:
    """The `type` at a byte offset in `parts`. It lies within one part, or is two whole dwords."""
    unit = parts[0].type
    index, within = divmod(offset, unit.size)
    value = parts[index]
    if type is B64 and unit is B32:
        return builder(ops.PACK, value, parts[index + 1], type=B64)
    if type is not unit and type.size == within and 2 * within == unit.size:
        return builder(ops.HIGH, value, type=type)
    if within:
        value = builder(ops.LSHR, value, 8 * within)
    return builder.resize(value, type)


def join_values(builder: Builder, values: Sequence[Value], unit: Type) -> list[Value]:
    """Values that lie side by side, each aligned to its size or a dword, as a row of `unit`."""
    if len(values) == 1 and values[0].type is unit:
        return list(values)
    row: list[Value] = []
    for value in values:
        if value.type is B64:
            row += [builder(ops.TRUNC, value, type=B32), builder(ops.HIGH, value, type=B32)]
            continue
        for narrow, wide in ((B8, B16), (B16, B32)):
            if value.type is narrow and row and row[-1].type is narrow:
                value = builder(ops.PACK, row.pop(), value, type=wide)
        row.append(value)
    return row
