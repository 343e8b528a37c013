"""Calls: of functions in the module, of intrinsics, and of the language's builtins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.model import Instruction
from lanewise.frontend.llvm.translate.intrinsics import translate_intrinsic
from lanewise.frontend.llvm.types import VOID
from lanewise.frontend.opencl.memory import fence
from lanewise.ir import ops
from lanewise.ir.attributes import Scope
from lanewise.ir.nodes import Value

if TYPE_CHECKING:
    from lanewise.frontend.llvm.translate.function import FunctionTranslator


def translate_call(t: FunctionTranslator, inst: Instruction) -> list[Value]:
    callee, operands = model.without_casts(inst.operands[0]), inst.operands[1:]
    if isinstance(callee, model.InlineAssembly):
        return _empty_assembly(t, callee, inst)
    if not isinstance(callee, model.Function):
        raise UnsupportedError("a call through a function pointer is not supported")
    if callee.name.startswith("llvm."):
        return translate_intrinsic(t, callee.name, inst)
    if callee.read_body is None:
        return t.kernel.builtin(t, callee.name, inst)
    if (inst.type, *(operand.type for operand in operands)) != callee.signature.members:
        raise UnsupportedError(f"this call does not match the parameters of '{callee.name}'")
    args = [part for operand in operands for part in t.parts(operand)]
    function = t.kernel.callee(callee, args)
    return t.b.call(function, *[arg for arg in args if arg.op is not ops.RESOURCE])


def _empty_assembly(
    t: FunctionTranslator, assembly: model.InlineAssembly, inst: Instruction
) -> list[Value]:
    """Programs use it to keep a compiler from moving memory accesses, or to hide a value."""
    passes_value_on = [operand.type for operand in inst.operands[1:]] == [inst.type]
    if assembly.text.strip() or not (inst.type is VOID or passes_value_on):
        raise UnsupportedError("inline assembly is not supported; use a __builtin_amdgcn_ call")
    fence(t.b, "acq_rel", Scope.WAVE)
    return t.parts(inst.operands[1]) if passes_value_on else []
