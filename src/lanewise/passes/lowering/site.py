"""What an expansion works with."""

from __future__ import annotations

from lanewise.analysis.facts import Facts
from lanewise.analysis.float_ranges import FloatRange
from lanewise.analysis.known_bits import KnownBits
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Value
from lanewise.ir.types import B32, B64
from lanewise.passes.context import PassContext


class Site(Builder):
    """A builder that knows what holds where it inserts."""

    __slots__ = ("fast_doubles", "known")

    def __init__(self, function: Function, context: PassContext) -> None:
        super().__init__(context.module, function)
        self.known = KnownBits(function, context.module.interface, context.options.wave_size)
        self.fast_doubles = context.options.target.vliw is None  # They serve 64-bit integers too.

    def facts(self, value: Value) -> Facts:
        return self.known.facts(value, self.block)

    def float_range(self, value: Value) -> FloatRange:
        return self.known.floats.of(value)

    def low(self, value: Value) -> Value:
        if value.op in (ops.ZEXT, ops.SEXT, ops.PACK) and value.args[0].type is B32:
            return value.args[0]
        return self(ops.TRUNC, value, type=B32)

    def high(self, value: Value) -> Value:
        return self(ops.HIGH, value, type=B32)

    def pack(self, low: Value, high: Value) -> Value:
        return self(ops.PACK, low, high, type=B64)
