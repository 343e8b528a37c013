"""Translates a kernel, then each function that it reaches."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.errors import InputError
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.translate import copies
from lanewise.frontend.llvm.translate.arguments import bind_arguments
from lanewise.frontend.llvm.translate.function import FunctionTranslator
from lanewise.frontend.llvm.translate.plan import Plan, make_plan
from lanewise.frontend.llvm.translate.shapes import Shapes
from lanewise.frontend.llvm.translate.variables import Variables
from lanewise.frontend.opencl.kernel import Kernel
from lanewise.frontend.opencl.mangling import source_name
from lanewise.interface import Interface
from lanewise.ir import ops
from lanewise.ir.attributes import Resource
from lanewise.ir.nodes import Function, Inst, Module, Value, const
from lanewise.ir.types import B32, Type, tuple_of

MAX_WORKGROUP_LANES = 1024

# What a callee knows about one part of an argument: which resource it is, or only its type.
_Known = Resource | Type
_Specialization = tuple[model.Function, tuple[_Known, ...]]


class KernelTranslator(Kernel):
    """`is_trusted` says that our driver made the input, so that a failure is a bug of ours."""

    def __init__(
        self,
        source: model.Function,
        shapes: Shapes,
        plans: dict[model.Function, Plan],
        is_trusted: bool,
    ) -> None:
        super().__init__(Module(_interface(source), [Function(source.name)]))
        self.source = source
        self.shapes = shapes
        self.is_trusted = is_trusted
        self.variables = Variables(self.module, shapes)
        self._plans = plans
        self._functions: dict[_Specialization, Function] = {}
        self._waiting: list[_Specialization] = []
        self._names = {source.name}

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
        while self._waiting:
            self._translate_callee(self._waiting.pop())
        t.b.at_end(prologue).location = entry.location
        self.variables.finish(t)
        t.b.jump(start)
        return self.module

    def plan(self, source: model.Function) -> Plan:
        if source not in self._plans:
            self._plans[source] = make_plan(source.body)
        return self._plans[source]

    def callee(self, source: model.Function, args: Sequence[Value]) -> Function:
        """A function is translated once for each set of resources, which it does not take."""
        known = tuple(
            arg.attr if isinstance(arg, Inst) and arg.op is ops.RESOURCE else arg.type
            for arg in args
        )
        if (source, known) not in self._functions:
            parameters = [it for it in known if isinstance(it, Type)]
            result = tuple_of(*self.shapes.parts(source.signature.members[0]))
            function = Function(self._fresh_name(source.name), parameters, result)
            function.inline = _inlining_wish(source.attributes)
            self.module.functions.append(function)
            self._functions[source, known] = function
            self._waiting.append((source, known))
        return self._functions[source, known]

    def _fresh_name(self, symbol: str) -> str:
        name = source_name(symbol).replace("__clang_ocl_kern_imp_", "")
        if name in self._names:
            name = f"{name}.{len(self._names)}"
        self._names.add(name)
        return name

    def _translate_callee(self, specialization: _Specialization) -> None:
        source, known = specialization
        t = FunctionTranslator(self, source, self._functions[specialization])
        b, types = t.b, t.b.function.parameters
        parameters = [b.insert(ops.PARAMETER, type, attr=at) for at, type in enumerate(types)]
        passed = iter(parameters)
        parts = (next(passed) if isinstance(it, Type) else self.resource(b, it) for it in known)
        for argument, attributes in zip(
            source.body.arguments, source.parameter_attributes, strict=False
        ):
            t.values[argument] = [next(parts) for _ in self.shapes.parts(argument.type)]
            if "byval" in attributes:
                _copy_argument(t, argument, attributes)
        t.run()


def _copy_argument(
    t: FunctionTranslator, argument: model.Argument, attributes: model.Attributes
) -> None:
    layout, type = t.shapes.layout, attributes["byval"]
    size, align = layout.size(type), attributes.get("align") or layout.align(type)
    source = t.place(argument, align)
    t.values[argument] = [t.new_variable(argument.name, size, align)]
    copies.copy(t.b, t.place(argument, align), source, const(B32, size))


def _inlining_wish(attributes: model.Attributes) -> bool | None:
    if "alwaysinline" in attributes:
        return True
    # At -O0, clang marks every function both optnone and noinline.
    return False if "noinline" in attributes and "optnone" not in attributes else None


def _interface(kernel: model.Function) -> Interface:
    interface = Interface(kernel.name)
    if required := kernel.body.metadata.get("reqd_work_group_size"):
        x, y, z = (extent.bits for extent in required)
        interface.workgroup_size = x, y, z
    if limits := kernel.attributes.get("amdgpu-flat-work-group-size"):
        interface.max_workgroup_size = int(limits.rpartition(",")[2])
    if not 0 < interface.workgroup_lanes <= MAX_WORKGROUP_LANES:
        raise InputError(
            f"'{kernel.name}' asks for workgroups of {interface.workgroup_lanes} work-items; "
            f"they can have 1 to {MAX_WORKGROUP_LANES}",
            kernel.body.location,
        )
    return interface
