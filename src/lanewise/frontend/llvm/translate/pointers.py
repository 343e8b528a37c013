"""Address arithmetic, and casts of pointers.

A null local or private pointer is all ones, since 0 is a real address there. That is how amdgcn
has it already; SPIR's null is 0 and its pointers are all 64 bits wide, so they are converted
whenever they become integers or go to memory.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.integers import scale
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.llvm.translate.bits import narrow, widen
from lanewise.frontend.llvm.types import Kind
from lanewise.frontend.opencl.memory import cast_space
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import NO_SIGNED_WRAP
from lanewise.ir.nodes import Const, Value, const
from lanewise.ir.types import B32, B64

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator, Handler


def _alloca(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    if inst in t.slots:
        return []
    count, layout = inst.operands[0], t.shapes.layout
    if not isinstance(count, model.Number):
        raise UnsupportedError("an array whose length is not a constant is not supported")
    type, align = inst.detail
    size = layout.size(type) * count.bits
    address = t.new_variable(t.name_of(inst), size, align or layout.align(type))
    return [cast_space(t.b, address, Space.PRIVATE, t.shapes.space(inst.type))]


def _getelementptr(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    columns = [t.parts(operand) for operand in inst.operands]
    return [
        _indexed(t, inst, [column[lane % len(column)] for column in columns])
        for lane in range(inst.type.count)
    ]


def _indexed(t: FunctionTranslator, inst: Instruction, values: list[Value]) -> Value:
    b, layout, pointer = t.b, t.shapes.layout, values[0]
    type, in_bounds = inst.detail
    fixed = 0
    for position in range(1, len(values)):
        index = values[position]
        if position > 1 and type.kind is Kind.STRUCT:
            assert isinstance(index, Const)
            fixed += layout.offset(type, index.bits)
            type = type.members[index.bits]
            continue
        type = type.members[0] if position > 1 else type
        index = widen(b, index, inst.operands[position].type.scalar.bits, pointer.type, True)
        if isinstance(index, Const):
            fixed += index.signed * layout.size(type)
        else:
            flags = NO_SIGNED_WRAP if in_bounds else 0
            pointer = b.ptradd(pointer, scale(b, index, layout.size(type), flags))
    return b.ptradd(pointer, fixed)


def _addrspacecast(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    source, target = t.shapes.space(inst.operands[0].type), t.shapes.space(inst.type)
    return [cast_space(t.b, part, source, target) for part in t.plain_parts(inst.operands[0])]


def _ptrtoint(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    b, parts = t.b, t.plain_parts(inst.operands[0])
    if t.shapes.is_widened(inst.operands[0].type.scalar):
        parts = [
            b(ops.SELECT, b(ops.IEQ, part, -1), const(B64, 0), b(ops.PACK, part, 1, type=B64))
            for part in parts
        ]
    return [narrow(b, part, inst.type.scalar.bits) for part in parts]


def _inttoptr(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    b, parts = t.b, t.parts(inst.operands[0])
    if t.shapes.is_widened(inst.type.scalar):
        return [b(ops.SELECT, b(ops.IEQ, part, 0), -1, b.resize(part, B32)) for part in parts]
    return [b.resize(part, t.shapes.space(inst.type).pointer) for part in parts]


HANDLERS: dict[str, Handler] = {
    "alloca": _alloca,
    "getelementptr": _getelementptr,
    "addrspacecast": _addrspacecast,
    "ptrtoint": _ptrtoint,
    "ptrtoaddr": _ptrtoint,
    "inttoptr": _inttoptr,
}
