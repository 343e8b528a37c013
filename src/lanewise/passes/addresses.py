"""Moves the constant parts of addresses into `Access.offset`, so that neighbours share a pointer.

Accesses whose addresses differ by a constant form a family. In the spaces whose addresses wrap at
32 bits, each member sheds its constant, however deep it lies. A 64-bit address can shed one only
from an extension that is known not to wrap; but the members of a family can always use the
pointer of one that dominates them.

Needs nothing. Leaves equal copies of address arithmetic for value numbering. Keeps the CFG.
"""

from __future__ import annotations

from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.linear import address_of
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Const, Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64
from lanewise.passes.context import PassContext
from lanewise.passes.dead_code import erase_if_unused

MAX_DEPTH = 12
MAX_LEADERS = 16
_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC)

# The offsets that an instruction holds. Beyond them, a family starts again from a new pointer.
_REACH = {
    Space.GLOBAL: range(-2048, 2048),
    Space.CONSTANT: range(-2048, 2048),
    Space.BUFFER: range(4096),
    Space.SHARED: range(1 << 16),
    Space.PRIVATE: range(2048),
    Space.ARGUMENT: range(1 << 20),
}


def fold_offsets(function: Function, context: PassContext) -> bool:
    known = KnownBits(function, context.module.interface, context.options.wave_size)
    families: dict[object, list[tuple[int, Inst]]] = {}
    for block in known.dominators.preorder:
        for inst in block:
            if inst.op in _ACCESSES and inst.args[0].op is ops.PTRADD and inst.attr.space in _REACH:
                address = address_of(inst)
                families.setdefault(address.family, []).append((address.offset, inst))
    folder = _Folder(context.builder(function), known)
    for family in families.values():
        if family[0][1].args[0].type is B64:
            folder.follow_leaders(family)
        else:
            folder.shed_constants([access for _, access in family])
    for pointer in folder.replaced:
        erase_if_unused(pointer)
    return bool(folder.replaced)


class _Folder:
    def __init__(self, builder: Builder, known: KnownBits) -> None:
        self.build = builder
        self.known = known
        self.replaced: list[Inst] = []
        self._constants: dict[tuple[Value, Op | None], int] = {}
        self._heights: dict[tuple[Value, Op | None], int] = {}  # How deep each constant lies.

    def follow_leaders(self, family: list[tuple[int, Inst]]) -> None:
        leaders: list[tuple[int, Inst]] = []
        for position, access in family:
            for start, leader in reversed(leaders[-MAX_LEADERS:]):
                near = position - start in _REACH[access.attr.space]
                if near and self.known.dominators.dominates(leader.block, access.block):
                    self._repoint(access, leader.args[0], position - start)
                    break
            else:
                if self._copies(access.args[0], None) == 0:
                    self._shed(access, kept=0)
                leaders.append((position - access.attr.offset, access))

    def shed_constants(self, family: list[Inst]) -> None:
        pointers = {access.args[0] for access in family}
        if len(pointers) == 1 and self._copies(family[0].args[0], None) > 0:
            return
        totals = [signed(self._total(access) & B32.mask, 32) for access in family]
        reach, kept = _REACH[family[0].attr.space], 0
        for total, access in sorted(zip(totals, family, strict=True), key=lambda pair: pair[0]):
            if total - kept not in reach and not self._is_absolute(access.args[0]):
                kept = total
            if len(pointers) > 1 or not kept:
                self._shed(access, kept)

    def _total(self, access: Inst) -> int:
        offset: int = access.attr.offset
        return self._constant(access.args[0], None) + offset

    def _is_absolute(self, pointer: Value) -> bool:
        while pointer.op is ops.PTRADD and isinstance(pointer.args[1], Const):
            pointer = pointer.args[0]
        return pointer.op is not ops.PTRADD

    def _shed(self, access: Inst, kept: int) -> None:
        """Leave just `kept` of the constant in the pointer."""
        old = access.args[0]
        if not kept and not self._constant(old, None):
            return
        width = old.type.bits or 32
        offset = signed(self._total(access) - kept & (1 << width) - 1, width)
        self.build.at(access)
        pointer = self._without_constant(old, None)
        assert pointer is not None
        pointer = self.build.ptradd(pointer, kept)
        if isinstance(pointer, Inst) and pointer.op is ops.PTRADD:
            if offset < 0 or kept < 0 or not self._never_wraps(old):
                pointer.flags &= ~NO_UNSIGNED_WRAP
            elif not pointer.users:
                pointer.flags |= NO_UNSIGNED_WRAP
        self._repoint(access, pointer, offset)

    def _never_wraps(self, pointer: Value) -> bool:
        """Whether a 32-bit offset is sure not to wrap, with its constant added last."""
        while isinstance(pointer, Inst) and pointer.op is ops.PTRADD:
            offset = pointer.args[1]
            if not pointer.flags & NO_UNSIGNED_WRAP or offset.type is not B32:
                return False
            if self._constant(offset, ops.ZEXT) != self._constant(offset, None):
                return False
            pointer = pointer.args[0]
        return True

    def _repoint(self, access: Inst, pointer: Value, offset: int) -> None:
        old = access.args[0]
        if old is not pointer and isinstance(old, Inst):
            self.replaced.append(old)
        access.set_arg(0, pointer)
        access.attr = access.attr._replace(offset=offset)

    def _constant(self, value: Value, extension: Op | None, depth: int = 0) -> int:
        """The constant that `_without_constant` takes out, as `extension` would widen it."""
        if isinstance(value, Const):
            return value.bits if extension is ops.ZEXT else value.signed
        key = value, extension
        if key not in self._constants:
            parts = self._parts(value, extension) if depth < MAX_DEPTH else []
            total = sum(scale * self._constant(part, ext, depth + 1) for part, ext, scale in parts)
            height = 1 + max((self._heights.get(part[:2], 0) for part in parts), default=0)
            shallow = total and height <= MAX_DEPTH
            self._constants[key], self._heights[key] = (total, height) if shallow else (0, 0)
        return self._constants[key]

    def _parts(self, value: Value, extension: Op | None) -> list[tuple[Value, Op | None, int]]:
        """The operands that `value` is a sum of, each with its extension and its scale."""
        if not isinstance(value, Inst):
            return []
        op, args = value.op, value.args
        if op is ops.ZEXT or op is ops.SEXT:
            return [(args[0], op, 1)] if extension is None and args[0].type is B32 else []
        if op is ops.OR and isinstance(args[1], Const) and args[1].signed >= 0:
            disjoint = args[1].bits & ~self.known.zeros(args[0], value.block) == 0
            return [(arg, extension, 1) for arg in args] if disjoint else []
        if op not in (ops.PTRADD, ops.IADD, ops.ISUB, ops.SHL, ops.IMUL):
            return []
        if extension and not self._distributes(value, extension):
            return []
        if op is ops.SHL or op is ops.IMUL:
            if not isinstance(by := args[1], Const):
                return []
            scale = 1 << by.bits % value.type.bits if op is ops.SHL else by.signed
            return [(args[0], extension, scale)]
        if op is ops.PTRADD and isinstance(args[0], Const):
            return [(args[1], extension, 1)]
        return [(args[0], extension, 1), (args[1], extension, -1 if op is ops.ISUB else 1)]

    def _distributes(self, inst: Inst, extension: Op) -> bool:
        """Whether the extension of `inst` is the same op on the extensions of its operands, and
        still is once they have lost their constants."""
        a, b = (self.known.facts(arg, inst.block) for arg in inst.args)
        if inst.op is ops.IADD and isinstance(inst.args[1], Const) and extension is ops.SEXT:
            fits = a.smin + b.smin >= -(1 << 31) and a.smax + b.smax < 1 << 31
            is_outermost = self._constant(inst.args[0], extension, MAX_DEPTH - 1) == 0
            return is_outermost and (fits or bool(inst.flags & NO_SIGNED_WRAP))
        # Without wrapping, every constant is positive, and taking one out makes the sum smaller.
        if extension is ops.SEXT or inst.op is ops.ISUB or (b.smin < 0 and inst.op is ops.IMUL):
            return False
        if inst.op is ops.SHL:
            most = a.umax << min(b.umax, 32)
        else:
            most = a.umax + b.umax if inst.op is ops.IADD else a.umax * b.umax
        return most <= B32.mask or bool(inst.flags & NO_UNSIGNED_WRAP)

    def _copies(self, value: Value, extension: Op | None, shared: bool = False) -> int:
        """How many instructions shedding would copy, because something else needs the old ones."""
        if not isinstance(value, Inst) or not self._constant(value, extension):
            return 0
        shared |= len(value.users) > 1 and value.op is not ops.PTRADD
        parts = self._parts(value, extension)
        vanishes = any(isinstance(part, Const) for part, _, _ in parts)
        below = sum(self._copies(part, inner, shared) for part, inner, _ in parts)
        return below + (shared and not vanishes)

    def _without_constant(self, value: Value, extension: Op | None) -> Value | None:
        """None stands for zero."""
        if isinstance(value, Const):
            return None
        if not isinstance(value, Inst) or not self._constant(value, extension):
            return value
        parts = self._parts(value, extension)
        rests = {part: self._without_constant(part, inner) for part, inner, _ in parts}
        op, args = value.op, [rests.get(arg, arg) for arg in value.args]
        if args[-1] is None:
            return args[0]
        if args[0] is None and op is not ops.ISUB:
            return args[1] if len(parts) == 2 else None
        flags = NO_UNSIGNED_WRAP if extension is ops.ZEXT else 0
        operands = [arg or const(value.type, 0) for arg in args]
        return self.build(op, *operands, type=value.type, flags=flags)
