"""What the functions of one entry point share while they are translated."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from lanewise.errors import InputError
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.translate import copies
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


class ProgramTranslator(Kernel, ABC):
    """`is_trusted` says that our driver made the input, so that a failure is a bug of ours."""

    def __init__(
        self,
        interface: Interface,
        shapes: Shapes,
        plans: dict[model.Function, Plan],
        is_trusted: bool,
    ) -> None:
        super().__init__(Module(interface, [Function(interface.entry)]))
        if not 0 < interface.workgroup_lanes <= MAX_WORKGROUP_LANES:
            raise InputError(
                f"'{interface.entry}' asks for workgroups of {interface.workgroup_lanes} lanes; "
                f"they can have 1 to {MAX_WORKGROUP_LANES}"
            )
        self.shapes = shapes
        self.is_trusted = is_trusted
        self.variables = Variables(self.module, shapes)
        self._plans = plans
        self._functions: dict[_Specialization, Function] = {}
        self._waiting: list[_Specialization] = []
        self._names = {interface.entry}

    @abstractmethod
    def builtin(self, t: FunctionTranslator, symbol: str, call: model.Instruction) -> list[Value]:
        """Translate a call of a function that the module only declares."""

    def translate_callees(self) -> None:
        while self._waiting:
            self._translate_callee(self._waiting.pop())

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
