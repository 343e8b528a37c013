"""Random integer expressions, with the value of each on some rows of inputs."""

import operator

from lanewise.interface import Interface
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Const, Function, Module, const
from lanewise.ir.types import B1, B8, B16, B32, B64, VOID, tuple_of

ROWS = 12
PARAMETERS = [B32, B32, B64, B16]
_WORDS = [B8, B16, B32, B32, B32, B64, B64]
_COMMON = [ops.IADD, ops.ISUB, ops.IMUL, ops.AND, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR]
_ANY = [
    op
    for op in ops.OPS.values()
    if op.evaluator and not set("FfT") & set(op.arguments + op.result) and "i" not in op.result
]
_EXACT = {ops.IADD: operator.add, ops.ISUB: operator.sub, ops.IMUL: operator.mul}
_DIVISIONS = (ops.UDIV, ops.SDIV, ops.UREM, ops.SREM)


def interesting(rng, width):
    power = 1 << rng.randrange(width)
    choices = [0, 1, -1, power, power - 1, -power, rng.randrange(40), rng.getrandbits(width)]
    return rng.choice(choices) % 2**width


class Expressions:
    """A function of `PARAMETERS`. An op promises not to wrap only if it does not on any row."""

    def __init__(self, rng, size):
        self.rng = rng
        main, self.function = Function("main"), Function("f", PARAMETERS)
        self.module = Module(Interface("main"), [main, self.function])
        Builder(self.module, main).insert(ops.RETURN, VOID)
        self.build = Builder(self.module, self.function)
        self.rows = [[interesting(rng, type.bits) for type in PARAMETERS] for _ in range(ROWS)]
        self.values = {
            self.build.insert(ops.PARAMETER, type, attr=index): [row[index] for row in self.rows]
            for index, type in enumerate(PARAMETERS)
        }
        while len(self.values) < size:
            self.grow()
        results = [value for value in self.values if not value.users]
        self.build.insert(ops.RETURN, VOID, results)
        self.function.result = tuple_of(*[value.type for value in results])

    def grow(self):
        rng = self.rng
        first = rng.choice(list(self.values)[-rng.choice([1, 2, 3, 30]) :])
        kind, type = rng.random(), rng.choice(_WORDS)
        if first.type is B1 and kind < 0.6:
            self.add(ops.SELECT, type, [first, self.operand(type), self.operand(type)])
        elif kind > 0.8 and type.bits > first.type.bits:
            self.add(rng.choice([ops.ZEXT, ops.SEXT]), type, [first])
        elif kind > 0.8 and type.bits < first.type.bits:
            is_half = 2 * type.bits == first.type.bits and kind > 0.9
            self.add(ops.HIGH if is_half else ops.TRUNC, type, [first])
        else:
            op = rng.choice(
                [ops.AND, ops.OR, ops.NOT] if first.type is B1 else rng.choice([_COMMON, _ANY])
            )
            if op.arguments[0] == "I" or first.type is B32:
                rest = [
                    self.operand(B32 if letter == "w" else first.type)
                    for letter in op.arguments[1:]
                ]
                self.add(op, {"w": B32, "p": B1}.get(op.result, first.type), [first, *rest])

    def operand(self, type):
        matching = [value for value in self.values if value.type is type]
        if matching and self.rng.random() < 0.5:
            return self.rng.choice(matching[-4:])
        return const(type, interesting(self.rng, type.bits))

    def add(self, op, type, args):
        if op.arguments == "II" and self.rng.random() < 0.2:
            args.reverse()
        columns = [[a.bits] * ROWS if isinstance(a, Const) else self.values[a] for a in args]
        if op in _DIVISIONS and 0 in columns[1]:
            return
        rows, n = list(zip(*columns, strict=True)), type.bits
        results = [ops.evaluate(op, n, [a.type.bits for a in args], row, False) for row in rows]
        flags = 0
        for flag, read in ((NO_UNSIGNED_WRAP, int), (NO_SIGNED_WRAP, lambda x: signed(x, n))):
            if op in _EXACT and [_EXACT[op](*map(read, r)) for r in rows] == [*map(read, results)]:
                flags |= flag
        self.values[self.build.insert(op, type, args, flags=flags)] = results
