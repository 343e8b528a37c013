"""Finds what Microsoft's compiler wrote in place of something that DXBC cannot say."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import chain

from lanewise.frontend.registers.program import REGISTER_BYTES, XYZW, Operand, Program
from lanewise.ir.attributes import Variable
from lanewise.ir.remarks import Remark

_DOT_PRODUCTS = {"dp2": 2, "dp3": 3, "dp4": 4}


def find_idioms(program: Program) -> Iterator[Remark]:
    view = program.views.get(("icb", 0))
    table = view.storage.contents if view and isinstance(view.storage, Variable) else None
    for inst in chain(program.main, *program.functions.values()):
        size = _DOT_PRODUCTS.get(inst.name)
        if table and size and any(_is_identity(table, it, size) for it in inst.operands[1:]):
            yield Remark(
                "identity-matrix-index",
                inst.location,
                f"this {inst.name} only picks one component of a vector, by a row of the identity"
                f" matrix: it costs a load and {size} multiplies, and an infinity or NaN in any"
                " other component makes the result NaN",
                "DXBC cannot index a register's components. Choose with ?: in the source, or"
                " compile it to DXIL or SPIR-V, where the index costs selects",
            )


def _is_identity(table: bytes, operand: Operand, size: int) -> bool:
    if operand.file != "icb" or not operand.row or not operand.row.relative:
        return False
    start = REGISTER_BYTES * operand.row.offset
    rows = list(struct.iter_unpack("<4f", table[start : start + REGISTER_BYTES * size]))
    matrix = [[row[XYZW.index(letter)] for letter in operand.swizzle[:size]] for row in rows]
    return matrix == [[row == column for column in range(size)] for row in range(size)]
