"""Drops the work that only affects bits that nothing reads, and narrows wide phis.

Demand flows backward from each use. A mask or an extension whose effect is not demanded goes, and
64-bit arithmetic of which only the low word is demanded is done in 32 bits, loops included.

Needs `simplify` after it, to cancel the truncations and extensions that it leaves. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.known_bits import KnownBits
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.nodes import UNDEFINED, Const, Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.order import block_order
from lanewise.ir.types import B1, B32, B64, Type
from lanewise.passes.context import PassContext

_NO_WRAP = NO_SIGNED_WRAP | NO_UNSIGNED_WRAP
_LOW_WORD_OPS = (ops.IADD, ops.ISUB, ops.IMUL, ops.AND, ops.OR, ops.XOR, ops.NOT, ops.SELECT)


def _and_below(mask: int) -> int:
    return (1 << mask.bit_length()) - 1


def _from_mask(inst: Inst, index: int, wanted: int) -> int:
    other = inst.args[1 - index]
    if not isinstance(other, Const):
        return wanted
    return wanted & (other.bits if inst.op is ops.AND else ~other.bits)


def _from_shift(inst: Inst, index: int, wanted: int) -> int:
    width, count = inst.type.bits, inst.args[1]
    if index == 1:
        return width - 1
    if not isinstance(count, Const):
        return _and_below(wanted) if inst.op is ops.SHL else -1
    if inst.op is ops.SHL:
        return wanted >> count.bits % width
    wanted <<= count.bits % width
    return _with_sign(wanted, width) if inst.op is ops.ASHR else wanted


def _with_sign(wanted: int, width: int) -> int:
    return wanted & (1 << width) - 1 | (wanted >> width > 0) << width - 1


def _from_field(inst: Inst, index: int, wanted: int) -> int:
    _, offset, count = inst.args
    if index or not (isinstance(offset, Const) and isinstance(count, Const) and count.bits % 32):
        return -1
    return _with_sign(_with_sign(wanted, count.bits % 32) << offset.bits % 32, 32)


# The bits of an argument that the wanted bits of the result depend on.
_DEMAND: dict[Op, Callable[[Inst, int, int], int]] = {
    **dict.fromkeys((ops.IADD, ops.ISUB, ops.IMUL), lambda _, __, wanted: _and_below(wanted)),
    **dict.fromkeys((ops.XOR, ops.NOT, ops.PHI, ops.TRUNC, ops.ZEXT), lambda _, __, wanted: wanted),
    **dict.fromkeys((ops.AND, ops.OR), _from_mask),
    **dict.fromkeys((ops.SHL, ops.LSHR, ops.ASHR), _from_shift),
    ops.SBFE: _from_field,
    ops.SELECT: lambda _, index, wanted: wanted if index else 1,
    ops.SEXT: lambda inst, _, wanted: _with_sign(wanted, inst.args[0].type.bits),
    ops.HIGH: lambda inst, _, wanted: wanted << inst.type.bits,
    ops.PACK: lambda inst, index, wanted: wanted >> index * inst.args[0].type.bits,
}


def demanded_bits(insts: list[Inst]) -> dict[Inst, int]:
    """For each instruction that can pass demand on, the bits of it that matter."""
    demanded = {inst: 0 for inst in insts if inst.op in _DEMAND and inst.type.bits > 1}
    pending = list(insts)
    while pending:
        inst = pending.pop()
        wanted = demanded.get(inst)
        for index, arg in enumerate(inst.args):
            if isinstance(arg, Inst) and arg in demanded:
                bits = -1 if wanted is None else _DEMAND[inst.op](inst, index, wanted)
                if bits := bits & arg.type.mask & ~demanded[arg]:
                    demanded[arg] |= bits
                    pending.append(arg)
    return demanded


def trim_bits(function: Function, context: PassContext) -> bool:
    insts = [inst for block in block_order(function) for inst in block]
    builder = context.builder(function)
    known = KnownBits(function, context.module.interface, context.options.wave_size)
    narrow_phis = {i: found for i in insts if i.op is ops.PHI and (found := _narrow_form(i, known))}
    for phi, (type, extension) in narrow_phis.items():
        phi.replace_with(_narrow_phi(builder, phi, type, extension))
    if narrow_phis:
        insts = [inst for block in block_order(function) for inst in block]
    demanded = demanded_bits(insts)
    changed = bool(narrow_phis)
    for inst, wanted in demanded.items():
        if wanted != inst.type.mask and inst.users and (result := _trim(builder, inst, wanted)):
            _drop_promises(inst, demanded)
            inst.replace_with(result)
            changed = True
    return changed


def _trim(build: Builder, inst: Inst, wanted: int) -> Value | None:
    op, args = inst.op, inst.args
    build.at(inst)
    if not wanted:
        return const(inst.type, 0)
    if isinstance(last := args[-1], Const):
        if op is ops.AND and wanted & ~last.bits == 0:
            return args[0]
        if (op is ops.OR or op is ops.XOR) and wanted & last.bits == 0:
            return args[0]
        if op is ops.IADD and _and_below(wanted) & last.bits == 0:
            return args[0]
        if op is ops.SBFE and wanted >> last.bits % 32 == 0 and args[1] is const(B32, 0):
            return args[0]
    if op is ops.SEXT and wanted >> args[0].type.bits == 0:
        return build(ops.ZEXT, args[0], type=inst.type)
    if inst.type is not B64 or wanted >> 32:
        return None
    if op is ops.PHI:
        return _narrow_phi(build, inst, B32, ops.ZEXT)
    if op in _LOW_WORD_OPS or (op is ops.SHL and isinstance(last, Const) and last.bits < 32):
        words = [build.resize(arg, B32) if arg.type is B64 else arg for arg in args]
        return build.resize(build(op, *words), B64)
    return None


def _drop_promises(changed: Inst, demanded: dict[Inst, int]) -> None:
    """Bits that nothing reads may now differ, and arithmetic on them may wrap."""
    pending, seen = [changed], {changed}
    while pending:
        for user in pending.pop().users:
            if user not in seen and user in demanded:
                seen.add(user)
                user.flags &= ~_NO_WRAP
                if demanded[user] != user.type.mask:
                    pending.append(user)


def _narrow_form(phi: Inst, known: KnownBits) -> tuple[Type, Op] | None:
    """A narrower type that holds the phi, and the extension that brings it back."""
    if phi.type is B64 and not any(user.op is ops.PTRADD for user in phi.users):
        if known.unsigned_bits(phi) <= 32:
            return B32, ops.ZEXT
        if known.signed_bits(phi) <= 32:
            return B32, ops.SEXT
    return (B1, ops.ZEXT) if 1 < phi.type.bits <= 32 and _is_boolean(phi) else None


def _is_boolean(phi: Inst) -> bool:
    """Whether it belongs to a web of phis that takes only booleans, and is only ever tested."""
    web = [phi]
    for member in web:
        for other in (*member.args, *member.users):
            if isinstance(other, Inst) and other.op is ops.PHI and other not in web:
                web.append(other)
        tests = all(user.op in (ops.PHI, ops.IEQ, ops.INE, ops.AND) for user in member.users)
        if len(web) > 16 or not tests or not all(map(_is_truth, member.args)):
            return False
    return True


def _is_truth(value: Value) -> bool:
    if isinstance(value, Const):
        return value.bits <= 1
    return value.op in (ops.PHI, UNDEFINED) or (value.op is ops.ZEXT and value.args[0].type is B1)


def _narrow_phi(build: Builder, phi: Inst, type: Type, extension: Op) -> Value:
    block = phi.block
    incoming = [
        build.at(pred.terminator).resize(arg, type)
        for pred, arg in zip(block.preds, phi.args, strict=True)
    ]
    narrow = block.add_phi(type, incoming)
    narrow.name, narrow.location = phi.name, phi.location
    return build.at(block.after_phis or block.terminator)(extension, narrow, type=phi.type)
