"""Translates Brook+ expressions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace

from lanewise.errors import InputError
from lanewise.frontend.brook import operators
from lanewise.frontend.brook.expression_parser import integer_of
from lanewise.frontend.brook.syntax import Expression
from lanewise.frontend.brook.types import (
    BOOL,
    FLOAT,
    INT,
    LITERAL,
    UINT,
    Struct,
    Type,
    Vector,
    common_scalar,
    components,
)
from lanewise.frontend.brook.values import (
    Array,
    Data,
    Place,
    convert,
    element,
    read,
    vector_type,
    write,
)
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import FALSE, TRUE, Value, const, float_const
from lanewise.ir.types import B32, B64

Meaning = Data | Place | Array
_ONE = Data(Vector(INT), [const(B32, 1)])


class Expressions:
    def __init__(self, builder: Builder) -> None:
        self.b = builder
        self.names: ChainMap[str, Meaning] = ChainMap()

    def call(self, node: Expression) -> Data | None:
        raise NotImplementedError

    def value(self, node: Expression) -> Data:
        meaning = self.meaning(node)
        self.b.location = node.location
        if isinstance(meaning, Array):
            raise InputError("this array needs more indices", node.location)
        return read(self.b, meaning) if isinstance(meaning, Place) else meaning

    def place(self, node: Expression) -> Place:
        meaning = self.meaning(node)
        if not isinstance(meaning, Place):
            raise InputError("this cannot be written to", node.location)
        return meaning

    def condition(self, node: Expression) -> Value:
        """Of a vector, only x counts."""
        return convert(self.b, self.value(node), Vector(BOOL)).values[0]

    def meaning(self, node: Expression) -> Meaning:
        self.b.location = node.location
        translate: Callable[[Expression], Meaning] = getattr(self, f"_{node.form}")
        return translate(node)

    def _number(self, node: Expression) -> Data:
        if (number := integer_of(node.text)) is not None:
            is_unsigned = "u" in node.text.lower() or number >> 31
            return Data(Vector(UINT if is_unsigned else INT), [const(B32, number)])
        is_single = node.text[-1] in "fF"
        try:
            real = float(node.text[:-1] if is_single else node.text)
        except ValueError:
            raise InputError(f"'{node.text}' is no number", node.location) from None
        value = float_const(B32 if is_single else B64, real)
        return Data(Vector(FLOAT if is_single else LITERAL), [value])

    def _name(self, node: Expression) -> Meaning:
        if node.text not in self.names:
            raise InputError(f"'{node.text}' is not declared", node.location)
        return self.names[node.text]

    def _call(self, node: Expression) -> Data:
        result = self.call(node)
        if result is None:
            raise InputError(f"'{node.text}' gives no value", node.location)
        return result

    def _apply(self, node: Expression, name: str, *operands: Data) -> Data:
        self.b.location = node.location
        return operators.apply(self.b, name, list(operands))

    def _unary(self, node: Expression) -> Data:
        [operand] = node.operands
        if node.text == "!":
            return Data(Vector(BOOL), [self.b(ops.NOT, self.condition(operand))])
        value = self.value(operand)
        return value if node.text == "+" else self._apply(node, f"unary {node.text}", value)

    def _step(self, node: Expression) -> Data:
        place = self.place(node.operands[0])
        before = read(self.b, place)
        after = write(self.b, place, self._apply(node, node.text[-1], before, _ONE))
        return before if node.text.startswith("post") else after

    def _assign(self, node: Expression) -> Data:
        target, source = node.operands
        value, place = self.value(source), self.place(target)
        if node.text:
            value = self._apply(node, node.text, read(self.b, place), value)
        self.b.location = node.location
        return write(self.b, place, value)

    def _binary(self, node: Expression) -> Data:
        left, right = node.operands
        if node.text == ",":
            self.evaluate(left)
            return self.value(right)
        if node.text not in ("&&", "||"):
            return self._apply(node, node.text, self.value(left), self.value(right))

        def rest() -> Data:
            return Data(Vector(BOOL), [self.condition(right)])

        def settled() -> Data:
            return Data(Vector(BOOL), [FALSE if node.text == "&&" else TRUE])

        arms = (rest, settled) if node.text == "&&" else (settled, rest)
        return self._either(self.condition(left), *arms)

    def _choice(self, node: Expression) -> Data:
        test, if_true, if_false = node.operands
        condition = self.condition(test)
        return self._either(condition, lambda: self.value(if_true), lambda: self.value(if_false))

    def _either(self, condition: Value, *arms: Callable[[], Data]) -> Data:
        b = self.b
        starts, join = [b.function.new_block() for _ in arms], b.function.new_block()
        b.branch(condition, *starts)
        ends = []
        for start, arm in zip(starts, arms, strict=True):
            b.at_end(start)
            ends.append((arm(), b.block))
        type = _common_type(*(data.type for data, _ in ends))
        rows = []
        for data, block in ends:
            rows.append(convert(b.at_end(block), data, type).values)
            b.jump(join)
        b.at_end(join)
        return Data(type, [join.add_phi(pair[0].type, pair) for pair in zip(*rows, strict=True)])

    def evaluate(self, node: Expression) -> None:
        """For its effects alone."""
        if node.form == "call":
            self.call(node)
        else:
            self.meaning(node)

    def _member(self, node: Expression) -> Meaning:
        whole = self.meaning(node.operands[0])
        if isinstance(whole, Array):
            raise InputError("this array needs more indices", node.location)
        type, picks = _pick(whole.type, node)
        if isinstance(whole, Data):
            return Data(type, [whole.values[index] for index in picks])
        return replace(whole, type=type, parts=[whole.parts[index] for index in picks])

    def _index(self, node: Expression) -> Meaning:
        """A vector gives several indices at once, x being the fastest."""
        b, array = self.b, self.meaning(node.operands[0])
        if not isinstance(array, Array):
            raise InputError("only an array can be indexed", node.location)
        given = self.value(node.operands[1])
        count = min(vector_type(b, given).count, len(array.extents))
        if vector_type(b, given).scalar.is_float:
            given = self._apply(node, "floor", given)
        index = array.index
        positions = reversed(convert(b, given, Vector(INT, count)).values)
        for position, extent in zip(positions, array.extents, strict=False):
            if array.first.is_read_only:
                position = b(ops.SMIN, b(ops.SMAX, position, 0), b(ops.ISUB, extent, 1))
            index = b(ops.IADD, b(ops.IMUL, index, extent), position)
        if rest := array.extents[count:]:
            return Array(array.first, rest, index)
        return element(b, array.first, index)

    def _cast(self, node: Expression) -> Data:
        """A cast, or a constructor that lists the components."""
        b, type = self.b, node.type
        assert type is not None
        operands = [self.value(operand) for operand in node.operands]
        b.location = node.location
        if len(operands) == 1:
            return convert(b, operands[0], type)
        given = [
            Data(Vector(vector_type(b, operand).scalar), [value])
            for operand in operands
            for value in operand.values
        ]
        wanted = [Vector(scalar) for _, scalar in components(type)]
        if len(given) != len(wanted):
            raise InputError(f"{type} has {len(wanted)} components, not {len(given)}", b.location)
        return Data(type, [convert(b, *pair).values[0] for pair in zip(given, wanted, strict=True)])


def _common_type(a: Type, b: Type) -> Type:
    if a == b or not isinstance(a, Vector) or not isinstance(b, Vector):
        return a
    return Vector(common_scalar(a.scalar, b.scalar), max(a.count, b.count))


def _pick(type: Type, node: Expression) -> tuple[Type, list[int]]:
    """The type of a member or a swizzle, and which of the whole's components it has."""
    if isinstance(type, Struct):
        start = 0
        for name, member in type.members:
            count = len(components(member))
            if name == node.text:
                return member, list(range(start, start + count))
            start += count
    elif len(node.text) <= 4 and set(node.text) <= set("xyzw"[: type.count]):
        return Vector(type.scalar, len(node.text)), ["xyzw".index(letter) for letter in node.text]
    raise InputError(f"{type} has no '{node.text}'", node.location)
