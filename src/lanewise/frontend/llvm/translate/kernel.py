"""Translates an OpenCL kernel."""

from __future__ import annotations

from lanewise.errors import InputError
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.translate.arguments import bind_arguments
from lanewise.frontend.llvm.translate.function import FunctionTranslator
from lanewise.frontend.llvm.translate.plan import Plan
from lanewise.frontend.llvm.translate.program import ProgramTranslator
from lanewise.frontend.llvm.translate.shapes import Shapes
from lanewise.frontend.llvm.types import Kind
from lanewise.frontend.opencl.call import Call
from lanewise.frontend.opencl.library import find_builtin
from lanewise.frontend.opencl.mangling import demangle
from lanewise.interface import Interface
from lanewise.ir.nodes import Module, Value


class KernelTranslator(ProgramTranslator):
    def __init__(
        self,
        source: model.Function,
        shapes: Shapes,
        plans: dict[model.Function, Plan],
        is_trusted: bool,
    ) -> None:
        super().__init__(_interface(source), shapes, plans, is_trusted)
        self.source = source

    def translate(self) -> Module:
        attributes, entry = self.source.attributes, self.module.entry
        denormals = attributes.get("denormal-fp-math-f32") or attributes.get("denormal-fp-math", "")
        self.module.flush_denormals |= denormals.startswith(("preserve-sign", "positive-zero"))
        t = FunctionTranslator(self, self.source, entry)
        bind_arguments(t, self.source)
        # What only the whole kernel can tell us is set up between these two blocks.
        prologue, start = t.b.block, entry.new_block("start")
        t.b.at_end(start)
        t.run()
        self.translate_callees()
        t.b.at_end(prologue).location = entry.location
        self.variables.finish(t)
        t.b.jump(start)
        return self.module

    def builtin(self, t: FunctionTranslator, symbol: str, call: model.Instruction) -> list[Value]:
        name, parameters = demangle(symbol)
        builtin = find_builtin(name, is_overloaded=name != symbol)
        if builtin is None:
            raise InputError(
                f"the function '{name}' is not defined, and is not a builtin that Lanewise has; "
                "define it in this file (if it is 'inline', make it 'static inline')"
            )
        operands = call.operands[1:]
        args = [t.parts(operand) for operand in operands]
        spaces = [
            t.shapes.space(it.type) if it.type.kind is Kind.POINTER else None for it in operands
        ]
        return builtin(Call(t.b, self, name, parameters, args, spaces, t.shapes.parts(call.type)))


def _interface(kernel: model.Function) -> Interface:
    interface = Interface(kernel.name)
    if required := kernel.body.metadata.get("reqd_work_group_size"):
        x, y, z = (extent.bits for extent in required)
        interface.workgroup_size = x, y, z
    if limits := kernel.attributes.get("amdgpu-flat-work-group-size"):
        interface.max_workgroup_size = int(limits.rpartition(",")[2])
    return interface
