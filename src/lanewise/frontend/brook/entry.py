"""Makes a compute shader of a top-level Brook+ kernel.

Each stream is a buffer, with its extents in the value `<name>.shape`, x first. A lane runs one
element of the domain. The runtime has already resized the input streams to it. In a reduction, a
lane folds a run of one row of the input instead.
"""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.frontend.brook.expressions import Meaning
from lanewise.frontend.brook.statements import Statements
from lanewise.frontend.brook.syntax import Declaration, Kernel
from lanewise.frontend.brook.types import UINT, Vector, alignment, layout_of, size_of
from lanewise.frontend.brook.values import (
    Array,
    Place,
    element,
    new_variable,
    place_at,
    read,
    write,
    zero_of,
)
from lanewise.frontend.builtins.dispatch import global_id, local_id
from lanewise.interface import (
    DOMAIN,
    REDUCTION_RUN,
    UNSIZED,
    ArrayLayout,
    Binding,
    Interface,
    Kind,
    Stream,
    StreamRole,
    shape_binding,
)
from lanewise.ir import ops
from lanewise.ir.attributes import Resource, Space
from lanewise.ir.builder import Builder
from lanewise.ir.edges import remove_blocks
from lanewise.ir.nodes import Block, Function, Module, Value, const
from lanewise.ir.order import block_order
from lanewise.ir.types import B32, B64, BUFFER, VOID

_LANES = 64
_SHAPE = Vector(UINT, 3)


def role_of(parameter: Declaration) -> StreamRole | None:
    if "reduce" in parameter.qualifiers:
        return StreamRole.REDUCTION
    if "out" in parameter.qualifiers:
        return StreamRole.SCATTER if parameter.extents else StreamRole.OUTPUT
    if parameter.extents:
        return StreamRole.GATHER
    return StreamRole.INPUT if parameter.is_stream else None


def is_entry(kernel: Kernel) -> bool:
    written = (StreamRole.OUTPUT, StreamRole.SCATTER, StreamRole.REDUCTION)
    return not kernel.result and any(role_of(p) in written for p in kernel.parameters)


class Entry:
    def __init__(self, kernel: Kernel, kernels: dict[str, Kernel]) -> None:
        interface = Interface(kernel.name, workgroup_size=(kernel.group_size or _LANES, 1, 1))
        function = Function(kernel.name, location=kernel.location)
        self.kernel = kernel
        self.module = Module(interface, [function], flush_denormals=True)
        self.b = b = Builder(self.module, function)
        b.location = kernel.location
        self.body = Statements(b, kernels, self._position)
        self.shapes = {DOMAIN: self._shape(DOMAIN)}
        self.places = {parameter.name: self._bind(parameter) for parameter in kernel.parameters}
        self.instance = global_id(b, local_id(b))

    def translate(self) -> Module:
        b = self.b
        inside, end = b.function.new_block("element"), b.function.new_block("end")
        b.branch(b(ops.ULT, self.instance[0], self.shapes[DOMAIN][0]), inside, end)
        b.at_end(inside)
        if self._having(StreamRole.REDUCTION):
            self._reduce(end)
        else:
            self._map()
            b.jump(end)
        b.at_end(end).insert(ops.RETURN, VOID)
        reached = set(block_order(b.function))
        remove_blocks(b.function, [block for block in b.function.blocks if block not in reached])
        return self.module

    def _having(self, *roles: StreamRole) -> list[Declaration]:
        return [parameter for parameter in self.kernel.parameters if role_of(parameter) in roles]

    def _value(self, parameter: Declaration) -> Place:
        type = parameter.type
        binding = Binding(parameter.name, Kind.VALUE, size=size_of(type), layout=layout_of(type))
        self.module.interface.add(binding, max(alignment(type), 4))
        return place_at(type, Space.ARGUMENT, const(B32, binding.offset))

    def _shape(self, name: str) -> list[Value]:
        value = Declaration(shape_binding(name), _SHAPE, self.kernel.location)
        return read(self.b, self._value(value)).values

    def _bind(self, parameter: Declaration) -> Place:
        role, type, interface = role_of(parameter), parameter.type, self.module.interface
        if role is None:
            return self._value(parameter)
        self.shapes[parameter.name] = self._shape(parameter.name)
        extents = tuple(extent or UNSIZED for extent in parameter.extents)
        binding = Binding(
            parameter.name,
            Kind.STORAGE_BUFFER,
            layout=ArrayLayout(layout_of(type), UNSIZED, size_of(type)),
            stream=Stream(role, extents, self.kernel.is_reduction_function),
            writable=role not in (StreamRole.INPUT, StreamRole.GATHER),
            restrict=True,
        )
        interface.add(binding)
        resource = Resource(len(interface.bindings) - 1)
        pointer = self.b.insert(ops.RESOURCE, BUFFER, [const(B32, 0)], resource)
        return place_at(type, Space.BUFFER, pointer, is_read_only=not binding.writable)

    def _position(self, stream: str) -> list[Value]:
        b = self.b
        if self._having(StreamRole.REDUCTION):
            raise UnsupportedError("a reduction has no position to ask for", b.location)
        if not any(parameter.name == stream for parameter in self._having(StreamRole.INPUT)):
            return self.instance
        axes = zip(self.instance, self.shapes[stream], self.shapes[DOMAIN], strict=True)
        wide = ([b.resize(value, B64) for value in axis] for axis in axes)
        return [b.resize(b(ops.UDIV, b(ops.IMUL, i, size), of), B32) for i, size, of in wide]

    def _arguments(self, index: Value) -> dict[str, Meaning]:
        """What each parameter but the results stands for at one element."""
        b, arguments = self.b, dict[str, Meaning]()
        for parameter in self.kernel.parameters:
            name, role, place = parameter.name, role_of(parameter), self.places[parameter.name]
            b.location = parameter.location
            if parameter.extents:
                bound = reversed(self.shapes[name][: len(parameter.extents)])
                pairs = zip(parameter.extents, bound, strict=True)
                extents = [const(B32, fixed) if fixed else given for fixed, given in pairs]
                arguments[name] = Array(place, extents, const(B32, 0))
                continue
            if role in (None, StreamRole.INPUT):
                arguments[name] = self._local(
                    parameter, element(b, place, index) if role else place
                )
        return arguments

    def _map(self) -> None:
        b, (x, y, z), (width, height, _) = self.b, self.instance, self.shapes[DOMAIN]
        index = b(ops.IADD, b(ops.IMUL, b(ops.IADD, b(ops.IMUL, z, height), y), width), x)
        arguments = self._arguments(index)
        results = {p.name: self._local(p, None) for p in self._having(StreamRole.OUTPUT)}
        streams = {p.name: p.name for p in self._having(StreamRole.INPUT, StreamRole.OUTPUT)}
        self.body.expand(self.kernel, arguments | results, streams)
        self._write_results(results, index)

    def _local(self, parameter: Declaration, start: Place | None) -> Place:
        """A variable that starts as `start`, or else as zero."""
        b = self.b
        local = new_variable(b, parameter.name, parameter.type)
        write(b, local, read(b, start) if start else zero_of(parameter.type))
        return local

    def _write_results(self, results: dict[str, Place], index: Value) -> None:
        for name, local in results.items():
            write(self.b, element(self.b, self.places[name], index), read(self.b, local))

    def _reduce(self, end: Block) -> None:
        """A reduction function starts from its first element, a variable from its given value."""
        b, lane, is_function = self.b, self.instance[0], self.kernel.is_reduction_function
        inputs, reductions = self._having(StreamRole.INPUT), self._having(StreamRole.REDUCTION)
        self._check_reduction(inputs, reductions)
        length = self.shapes[inputs[0].name][0]
        row, stop = lane, length
        start: Value = const(B32, 0)
        if is_function:
            runs = b(ops.UDIV, b(ops.IADD, length, REDUCTION_RUN - 1), REDUCTION_RUN)
            row, start = (
                b(ops.UDIV, lane, runs),
                b(ops.IMUL, b(ops.UREM, lane, runs), REDUCTION_RUN),
            )
            stop = b(ops.UMIN, b(ops.IADD, start, REDUCTION_RUN), length)
        first, last = (b(ops.IADD, b(ops.IMUL, row, length), edge) for edge in (start, stop))
        results = {}
        for parameter in reductions:
            source, at = (inputs[0], first) if is_function else (parameter, lane)
            results[parameter.name] = self._local(
                parameter, element(b, self.places[source.name], at)
            )
        header, body, after = (b.function.new_block(name) for name in ("fold", "next", "folded"))
        index = header.add_phi(B32, [b(ops.IADD, first, int(is_function))])
        b.jump(header)
        b.at_end(header).branch(b(ops.ULT, index, last), body, after)
        b.at_end(body)
        self.body.expand(self.kernel, self._arguments(index) | results, {})
        index.add_arg(b(ops.IADD, index, 1))
        b.jump(header)
        b.at_end(after)
        self._write_results(results, lane)
        b.jump(end)

    def _check_reduction(self, inputs: list[Declaration], reductions: list[Declaration]) -> None:
        if not inputs or self._having(StreamRole.OUTPUT, StreamRole.SCATTER):
            problem = "a reduction needs an input stream, and can have no other output"
            raise UnsupportedError(problem, self.kernel.location)
        types = [parameter.type for parameter in inputs + reductions]
        if self.kernel.is_reduction_function and types != [types[0]] * 2:
            problem = "a reduction function takes one input and one result, of the same type"
            raise UnsupportedError(problem, self.kernel.location)
