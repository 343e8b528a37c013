"""The IR's integer ops in z3, and numbers that let Python code run symbolically."""

import operator
from functools import reduce

import z3

from lanewise.ir import ops


def resize(x, width, signed=False):
    if width <= x.size():
        return z3.Extract(width - 1, 0, x)
    return (z3.SignExt if signed else z3.ZeroExt)(width - x.size(), x)


def _bit(condition):
    return z3.If(condition, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))


def _bits(x):
    return [z3.Extract(index, index, x) for index in range(x.size())]


def _count(x, by):
    return resize(by & x.size() - 1, x.size())


def _high_product(signed):
    def product(n, a, b):
        return z3.Extract(2 * n - 1, n, resize(a, 2 * n, signed) * resize(b, 2 * n, signed))

    return product


def _signed_saturating(function):
    def saturate(n, a, b):
        exact, top = function(z3.SignExt(1, a), z3.SignExt(1, b)), (1 << n - 1) - 1
        return resize(z3.If(exact > top, top, z3.If(exact < ~top, ~top, exact)), n)

    return saturate


def _first_set(bits):
    pairs = reversed(list(enumerate(bits)))
    return reduce(
        lambda rest, pair: z3.If(pair[1] == 1, pair[0], rest), pairs, z3.BitVecVal(-1, 32)
    )


def _signed_field(_, a, offset, count):
    rest = 32 - (count & 31)
    return (a >> (offset & 31)) << rest >> rest


# Each takes the result's width, then the arguments.
MEANING = {
    ops.IADD: lambda n, a, b: a + b,
    ops.PTRADD: lambda n, a, b: a + b,
    ops.ISUB: lambda n, a, b: a - b,
    ops.IMUL: lambda n, a, b: a * b,
    ops.UMULHI: _high_product(signed=False),
    ops.SMULHI: _high_product(signed=True),
    ops.UDIV: lambda n, a, b: z3.UDiv(a, b),
    ops.SDIV: lambda n, a, b: z3.If(b == 0, z3.BitVecVal(-1, n), a / b),
    ops.UREM: lambda n, a, b: z3.URem(a, b),
    ops.SREM: lambda n, a, b: z3.SRem(a, b),
    ops.UMIN: lambda n, a, b: z3.If(z3.ULT(a, b), a, b),
    ops.UMAX: lambda n, a, b: z3.If(z3.ULT(a, b), b, a),
    ops.SMIN: lambda n, a, b: z3.If(a < b, a, b),
    ops.SMAX: lambda n, a, b: z3.If(a < b, b, a),
    ops.IABS: lambda n, a: z3.If(a < 0, -a, a),
    ops.UADD_SAT: lambda n, a, b: z3.If(z3.ULT(a + b, a), z3.BitVecVal(-1, n), a + b),
    ops.USUB_SAT: lambda n, a, b: z3.If(z3.ULT(a, b), z3.BitVecVal(0, n), a - b),
    ops.SADD_SAT: _signed_saturating(operator.add),
    ops.SSUB_SAT: _signed_saturating(operator.sub),
    ops.AND: lambda n, a, b: a & b,
    ops.OR: lambda n, a, b: a | b,
    ops.XOR: lambda n, a, b: a ^ b,
    ops.NOT: lambda n, a: ~a,
    ops.SHL: lambda n, a, by: a << _count(a, by),
    ops.LSHR: lambda n, a, by: z3.LShR(a, _count(a, by)),
    ops.ASHR: lambda n, a, by: a >> _count(a, by),
    ops.FUNNEL_RIGHT: lambda n, a, b, by: resize(z3.LShR(z3.Concat(a, b), resize(by & 31, 64)), 32),
    ops.UBFE: lambda n, a, offset, count: z3.LShR(a, offset & 31) & (1 << (count & 31)) - 1,
    ops.SBFE: _signed_field,
    ops.BIT_SELECT: lambda n, mask, a, b: mask & a | ~mask & b,
    ops.BIT_REVERSE: lambda n, a: reduce(z3.Concat, _bits(a)),
    ops.POPCOUNT: lambda n, a: resize(sum(resize(bit, 7) for bit in _bits(a)), 32),
    ops.CLZ: lambda n, a: _first_set(_bits(a)[::-1]),
    ops.CTZ: lambda n, a: _first_set(_bits(a)),
    ops.IEQ: lambda n, a, b: _bit(a == b),
    ops.INE: lambda n, a, b: _bit(a != b),
    ops.ULT: lambda n, a, b: _bit(z3.ULT(a, b)),
    ops.ULE: lambda n, a, b: _bit(z3.ULE(a, b)),
    ops.SLT: lambda n, a, b: _bit(a < b),
    ops.SLE: lambda n, a, b: _bit(a <= b),
    ops.ZEXT: lambda n, a: resize(a, n),
    ops.SEXT: lambda n, a: resize(a, n, signed=True),
    ops.TRUNC: lambda n, a: resize(a, n),
    ops.HIGH: lambda n, a: z3.Extract(2 * n - 1, n, a),
    ops.PACK: lambda n, low, high: z3.Concat(high, low),
    ops.SELECT: lambda n, condition, a, b: z3.If(condition == 1, a, b),
}


def does_not_wrap(op, a, b, signed):
    n = a.size()
    wide = 2 * n if op in (ops.IMUL, ops.SHL) else n + 1
    b = resize(_count(a, b), 32) if op is ops.SHL else b
    x = resize(a, wide, signed)
    exact = x << resize(b, wide) if op is ops.SHL else MEANING[op](wide, x, resize(b, wide, signed))
    return exact == resize(MEANING[op](n, a, b), wide, signed)


class Paths:
    """Runs a function once for each way that its tests of symbolic numbers can go."""

    def __init__(self):
        self.taken = []
        self._plan = []

    def explore(self, function):
        """Gives each result, while `taken` holds the conditions that led to it."""
        while True:
            self.taken = []
            yield function()
            while self._plan and not self._plan[-1]:
                self._plan.pop()
            if not self._plan:
                return
            self._plan[-1] = False

    def decide(self, condition):
        if len(self.taken) == len(self._plan):
            self._plan.append(True)
        answer = self._plan[len(self.taken)]
        self.taken.append(condition if answer else z3.Not(condition))
        return answer


class Number:
    """An unbounded integer: a signed bit vector that each operation makes wide enough."""

    def __init__(self, paths, vector):
        self.paths, self.vector = paths, vector

    def _coerce(self, other):
        if isinstance(other, Number):
            return other.vector
        return z3.BitVecVal(other, other.bit_length() + 1)

    def bit_length(self):
        length = z3.BitVecVal(0, 9)
        for index, bit in enumerate(_bits(self.vector)):
            length = z3.If(bit == 1, z3.BitVecVal(index + 1, 9), length)
        return Number(self.paths, length)

    def __neg__(self):
        return 0 - self

    def __invert__(self):
        return Number(self.paths, ~self.vector)


def _define(name, result_width):
    function = getattr(operator, f"__{name}__")

    def apply(self, a, b):
        width = result_width(a.size(), b.size())
        result = function(resize(a, width, True), resize(b, width, True))
        return self.paths.decide(result) if z3.is_bool(result) else Number(self.paths, result)

    setattr(Number, f"__{name}__", lambda self, b: apply(self, self.vector, self._coerce(b)))
    setattr(Number, f"__r{name}__", lambda self, a: apply(self, self._coerce(a), self.vector))


for _name in ("and", "or", "xor", "rshift", "lt", "le", "gt", "ge", "eq", "ne"):
    _define(_name, max)
_define("add", lambda a, b: max(a, b) + 1)
_define("sub", lambda a, b: max(a, b) + 1)
_define("mul", operator.add)
_define("lshift", lambda a, b: max(a + 64, b))  # No rule shifts by more.
