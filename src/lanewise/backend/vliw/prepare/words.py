"""Puts every integer in 32-bit words: a narrow one in the low bits of one, a 64-bit one in two.

The bits above a narrow value are unspecified, and only an extension clears them. A double is two
words wherever it is merely moved, and is packed for each float op on it.

Needs `missing-ops` before and after it. Guarantees that only float ops, and the `pack`, `trunc`
and `high` around them, touch a type other than b1 and b32. Keeps the CFG.
"""

from __future__ import annotations

from lanewise.backend.vliw.prepare.halves import FROM_HALF, TO_HALF
from lanewise.backend.vliw.prepare.long_integers import ON_PAIRS, Words
from lanewise.errors import InternalError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Function, Inst, Value, const, undef
from lanewise.ir.order import block_order
from lanewise.ir.types import B1, B8, B16, B32, B64, Type
from lanewise.passes.context import PassContext

_OTHER_WIDTHS = (B8, B16, B64)
_WORD_BY_WORD = (ops.AND, ops.OR, ops.XOR, ops.NOT)
_AROUND_DOUBLES = (ops.PACK, ops.TRUNC, ops.HIGH)
_FROM_LOW_BITS = (ops.IADD, ops.ISUB, ops.IMUL)


def split_into_words(function: Function, context: PassContext) -> bool:
    chosen = [inst for block in block_order(function) for inst in block if _needs_splitting(inst)]
    if not chosen:
        return False
    splitter = _Splitter(context.builder(function))
    for inst in chosen:
        splitter.split(inst)
    for inst in chosen:
        if inst.op is ops.PHI:
            splitter.complete(inst)
    for inst in chosen:
        inst.erase()
    return True


def is_on_words(inst: Inst) -> bool:
    """Whether this pass could have left it."""
    types = [inst.type, *(arg.type for arg in inst.args)]
    if B8 in types or B16 in types:
        return False
    op = inst.op
    return B64 not in types or op in _AROUND_DOUBLES or op.arguments[0] in "Ff"


def _needs_splitting(inst: Inst) -> bool:
    if inst.type in _OTHER_WIDTHS or (inst.op is ops.PTRADD and inst.type is B32):
        return True
    return any(arg.type in _OTHER_WIDTHS for arg in inst.args)


def _word_count(type: Type) -> int:
    return 2 if type is B64 else 1


class _Splitter:
    def __init__(self, builder: Builder) -> None:
        self._b = builder
        self._words: dict[Value, Words] = {}

    def split(self, inst: Inst) -> None:
        self._b.at(inst)
        words = self._new_phis(inst) if inst.op is ops.PHI else self._translate(inst)
        for word in words:
            if isinstance(word, Inst):
                word.name = word.name or inst.name
        if inst.type in _OTHER_WIDTHS:
            self._words[inst] = words
        else:
            inst.replace_uses(words[0])

    def complete(self, phi: Inst) -> None:
        for index, word in enumerate(self._words[phi]):
            assert isinstance(word, Inst)
            word.set_args(self._of(arg)[index] for arg in phi.args)

    def _new_phis(self, phi: Inst) -> Words:
        return tuple(self._b.insert(ops.PHI, B32) for _ in range(_word_count(phi.type)))

    def _of(self, value: Value) -> Words:
        if value.type not in _OTHER_WIDTHS:
            return (value,)
        shifts = range(0, value.type.bits, 32)
        if isinstance(value, Const):
            return tuple(const(B32, value.bits >> shift) for shift in shifts)
        return self._words.get(value) or tuple(undef(B32) for _ in shifts)

    def _translate(self, inst: Inst) -> Words:
        b, op = self._b, ops.IADD if inst.op is ops.PTRADD else inst.op
        args = [self._of(arg) for arg in inst.args]
        if op is ops.SELECT:
            return tuple(b(op, inst.args[0], *pair) for pair in zip(*args[1:], strict=True))
        if op in _WORD_BY_WORD or (op in _FROM_LOW_BITS and inst.type is not B64):
            return tuple(b(op, *column) for column in zip(*args, strict=True))
        if op is ops.ZEXT or op is ops.SEXT:
            return self._extend(inst, args[0][0])
        if op is ops.TRUNC:
            return args[0][:1]
        if op is ops.HIGH:
            return args[0][1:] or (b(ops.LSHR, args[0][0], inst.type.bits),)
        if op is ops.PACK:
            return self._pack(inst, args[0][0], args[1][0])
        if op is ops.IMUL:
            return self._product_of_words(inst, args[0][0], args[1][0])
        if op in ON_PAIRS:
            return ON_PAIRS[op](b, *args)
        if op.evaluator is None:
            raise InternalError(f"`{op}` is left on a type other than b32", inst.location)
        if B16 in (inst.type, inst.args[0].type):
            return (b(TO_HALF if inst.type is B16 else FROM_HALF, args[0][0]),)
        return self._on_doubles(inst, args)

    def _extend(self, inst: Inst, word: Value) -> Words:
        b, width, signed = self._b, inst.args[0].type.bits, inst.op is ops.SEXT
        if word.type is B1:
            word = b.resize(word, B32, signed)
        elif width < 32:
            word = b(ops.SBFE, word, 0, width) if signed else b(ops.AND, word, (1 << width) - 1)
        if inst.type is not B64:
            return (word,)
        return word, b(ops.ASHR, word, 31) if signed else const(B32, 0)

    def _pack(self, inst: Inst, low: Value, high: Value) -> Words:
        if inst.type is B64:
            return low, high
        b, half = self._b, inst.args[0].type
        return (b(ops.OR, b(ops.AND, low, half.mask), b(ops.SHL, high, half.bits)),)

    def _product_of_words(self, inst: Inst, x: Value, y: Value) -> Words:
        """Lowering leaves only products of two words that are extended alike."""
        signed = any(
            arg.bits >> 32 if isinstance(arg, Const) else arg.op is ops.SEXT for arg in inst.args
        )
        return self._b(ops.IMUL, x, y), self._b(ops.SMULHI if signed else ops.UMULHI, x, y)

    def _on_doubles(self, inst: Inst, args: list[Words]) -> Words:
        b = self._b
        whole = [b(ops.PACK, *words, type=B64) if words[1:] else words[0] for words in args]
        result = b(inst.op, *whole, type=inst.type)
        if inst.type is not B64:
            return (result,)
        return b(ops.TRUNC, result, type=B32), b(ops.HIGH, result, type=B32)
