"""Translates Brook+ statements and calls. A sub-kernel is expanded where it is called."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import NamedTuple

from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.brook import operators
from lanewise.frontend.brook.expressions import Expressions, Meaning
from lanewise.frontend.brook.syntax import Declaration, Expression, Kernel, Statement
from lanewise.frontend.brook.types import FLOAT, INT, Vector
from lanewise.frontend.brook.values import Array, Data, Place, convert, new_variable, read, write
from lanewise.ir import ops
from lanewise.ir.attributes import Fence, Scope, System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Block, Value, const
from lanewise.ir.types import B32, VOID

_MOST_EXPANSIONS = 20_000
_ZERO = const(B32, 0)


class _Call(NamedTuple):
    kernel: Kernel
    result: Place | None
    end: Block
    loops: list[dict[str, Block]]  # Where `break` and `continue` go.
    streams: dict[str, str]  # The entry's stream that each stream parameter stands for.


class Statements(Expressions):
    def __init__(
        self, builder: Builder, kernels: dict[str, Kernel], position: Callable[[str], list[Value]]
    ) -> None:
        """`position` gives the current element's x, y and z in a stream, or for "" the domain."""
        super().__init__(builder)
        self.kernels = kernels
        self.position = position
        self.calls: list[_Call] = []
        self.expansions = 0

    def expand(
        self, kernel: Kernel, arguments: dict[str, Meaning], streams: dict[str, str]
    ) -> Data | None:
        b = self.b
        self.expansions += 1
        if any(call.kernel is kernel for call in self.calls):
            raise UnsupportedError(
                f"'{kernel.name}' calls itself, which Brook+ forbids", b.location
            )
        if self.expansions > _MOST_EXPANSIONS:
            raise UnsupportedError(f"sub-kernels expand over {_MOST_EXPANSIONS} times", b.location)
        result = new_variable(b, kernel.name, kernel.result) if kernel.result else None
        self.calls.append(_Call(kernel, result, b.function.new_block(), [], streams))
        outer, self.names = self.names, ChainMap(arguments)
        self.run(kernel.body)
        self._continue_at(self.calls.pop().end)
        self.names = outer
        return read(b, result) if result else None

    def call(self, node: Expression) -> Data | None:
        b, name = self.b, node.text
        if name in self.kernels:
            return self._call_kernel(node, self.kernels[name])
        if name in operators.INTRINSICS:
            return self._apply(node, name, *map(self.value, node.operands))
        if name == "indexof":
            stream = self.calls[-1].streams.get(node.operands[0].text)
            if stream is None:
                raise InputError("indexof needs an input or an output stream", node.location)
            index = Data(Vector(INT, 4), [*self.position(stream), _ZERO])
            return convert(b, index, Vector(FLOAT, 4))
        if name == "instance":
            return Data(Vector(INT, 4), [*self.position(""), _ZERO])
        if name == "instanceInGroup":
            return Data(Vector(INT, 4), [b.system(System.LOCAL_ID), _ZERO, _ZERO, _ZERO])
        if name == "syncGroup":
            b.insert(ops.FENCE, VOID, attr=Fence(Scope.WORKGROUP, device=False, acquire=False))
            b.insert(ops.BARRIER, VOID)
            b.insert(ops.FENCE, VOID, attr=Fence(Scope.WORKGROUP, device=False, release=False))
            return None
        raise InputError(f"'{name}' is neither a kernel nor an intrinsic", node.location)

    def _call_kernel(self, node: Expression, kernel: Kernel) -> Data | None:
        if len(node.operands) != len(kernel.parameters):
            counts = f"{len(kernel.parameters)} arguments, not {len(node.operands)}"
            raise InputError(f"'{kernel.name}' takes {counts}", node.location)
        pairs = list(zip(kernel.parameters, node.operands, strict=True))
        known = self.calls[-1].streams
        streams = {p.name: known[given.text] for p, given in pairs if given.text in known}
        arguments = {parameter.name: self._argument(parameter, given) for parameter, given in pairs}
        self.b.location = node.location
        return self.expand(kernel, arguments, streams)

    def _argument(self, parameter: Declaration, given: Expression) -> Meaning:
        if not parameter.extents and parameter.qualifiers.isdisjoint(("out", "reduce")):
            place = new_variable(self.b, parameter.name, parameter.type)
            write(self.b, place, self.value(given))
            return place
        meaning = self.meaning(given) if parameter.extents else self.place(given)
        first = meaning.first if isinstance(meaning, Array) else meaning
        rank = len(meaning.extents) if isinstance(meaning, Array) else 0
        if (first.type, rank) != (parameter.type, len(parameter.extents)):
            wanted = f"{parameter.type}{'[]' * len(parameter.extents)}"
            raise InputError(f"'{parameter.name}' must be given a {wanted}", given.location)
        return meaning

    def run(self, statement: Statement) -> None:
        self.b.location = statement.location
        getattr(self, f"_run_{statement.form}")(statement)

    def _continue_at(self, block: Block) -> None:
        self.b.jump(block)
        self.b.at_end(block)

    def _run_block(self, block: Statement) -> None:
        self.names = self.names.new_child()
        for statement in block.body:
            self.run(statement)
        self.names = self.names.parents

    def _run_declare(self, statement: Statement) -> None:
        for declaration in statement.declarations:
            self.b.location = declaration.location
            self.names[declaration.name] = self._declared(declaration)

    def _declared(self, local: Declaration) -> Meaning:
        extents = [extent for extent in local.extents if extent]
        if local.is_stream or len(extents) < len(local.extents) or (extents and local.initial):
            problem = (
                "a local array needs a size and takes no initial value, and cannot be a stream"
            )
            raise UnsupportedError(problem, local.location)
        shared = "shared" in local.qualifiers
        place = new_variable(self.b, local.name, local.type, prod(extents), shared)
        if extents:
            return Array(place, [const(B32, extent) for extent in extents], _ZERO)
        if local.initial:
            write(self.b, place, self.value(local.initial))
        return replace(place, is_read_only="const" in local.qualifiers)

    def _run_evaluate(self, statement: Statement) -> None:
        for expression in statement.expressions:
            self.evaluate(expression)

    def _run_if(self, statement: Statement) -> None:
        b = self.b
        condition = self.condition(statement.expressions[0])
        arms, join = [b.function.new_block() for _ in statement.body], b.function.new_block()
        b.branch(condition, *[*arms, join][:2])
        for block, arm in zip(arms, statement.body, strict=True):
            b.at_end(block)
            self.run(arm)
            b.jump(join)
        b.at_end(join)

    def _run_while(self, loop: Statement) -> None:
        b, loops = self.b, self.calls[-1].loops
        test, body, step, after = (b.function.new_block() for _ in range(4))
        b.jump(body if loop.form == "do" else test)
        b.at_end(test)
        condition = self.condition(loop.expressions[0])
        b.branch(condition, body, after)
        b.at_end(body)
        loops.append({"break": after, "continue": step})
        self.run(loop.body[0])
        loops.pop()
        self._continue_at(step)
        for expression in loop.expressions[1:]:
            self.evaluate(expression)
        b.jump(test)
        b.at_end(after)

    def _run_break(self, statement: Statement) -> None:
        if not self.calls[-1].loops:
            raise InputError(f"'{statement.form}' is outside any loop", statement.location)
        self._leave_for(self.calls[-1].loops[-1][statement.form])

    _run_do, _run_continue = _run_while, _run_break

    def _run_return(self, statement: Statement) -> None:
        call = self.calls[-1]
        if bool(statement.expressions) != bool(call.result):
            needs = f"a {call.kernel.result}" if call.result else "nothing"
            raise InputError(f"'{call.kernel.name}' must return {needs}", statement.location)
        if call.result:
            write(self.b, call.result, self.value(statement.expressions[0]))
        self._leave_for(call.end)

    def _leave_for(self, target: Block) -> None:
        self.b.jump(target)
        self.b.at_end(self.b.function.new_block("unreachable"))
