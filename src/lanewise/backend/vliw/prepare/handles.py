"""Makes each access name one descriptor, since an instruction holds the number of its slot.

Where a handle is chosen as the shader runs, a number stands in for it, and the access is repeated
for each descriptor that it can be, under a test of that number.

Guarantees that a handle is a `resource` with a constant index, with `ptradd`s on a buffer.
"""

from __future__ import annotations

from functools import cached_property

from lanewise.analysis.linear import split_pointer
from lanewise.codeobject.vliw.slots import RESOURCES, Bound, Slots, assign_slots
from lanewise.errors import UnsupportedError
from lanewise.interface import UNSIZED
from lanewise.ir import ops
from lanewise.ir.attributes import Resource
from lanewise.ir.builder import Builder
from lanewise.ir.edges import split_block
from lanewise.ir.nodes import Const, Function, Inst, Module, Value, const
from lanewise.ir.types import B32, BUFFER, HANDLES
from lanewise.passes.context import PassContext
from lanewise.passes.sroa import replace_members

_KEYS_PER_BINDING = 1 << 16


class Bindings:
    """The slots behind the handles that this pass leaves."""

    def __init__(self, module: Module) -> None:
        self.interface = module.interface

    @cached_property
    def slots(self) -> Slots:
        return assign_slots(self.interface)

    def resource(self, handle: Value) -> int:
        return self._slot(self.slots.resources, handle, "buffers and images")

    def sampler(self, handle: Value) -> int:
        return self._slot(self.slots.samplers, handle, "samplers")

    def rat(self, handle: Value) -> int:
        return self._slot(self.slots.rats, handle, "writable buffers and images")

    def _slot(self, table: dict[Bound, int], handle: Value, what: str) -> int:
        bound = bound_of(handle)
        if bound not in table:
            assert isinstance(handle, Inst)
            name = self.interface.bindings[bound.binding].name
            problem = f"'{name}' gets no slot: the chip has room for {len(table)} {what}"
            raise UnsupportedError(problem, handle.location)
        return table[bound]


def bound_of(handle: Value) -> Bound:
    root = split_pointer(handle)[0]
    assert isinstance(root, Inst) and isinstance(root.args[0], Const)
    return Bound(root.attr.binding, root.args[0].bits)


def offset_of(b: Builder, pointer: Value) -> Value:
    """A buffer pointer's distance from the start of its buffer."""
    total, *rest = split_pointer(pointer)[1][::-1] or [const(B32, 0)]
    for part in rest:
        total = b(ops.IADD, total, part)
    return total


def resolve_handles(function: Function, context: PassContext) -> bool:
    resolver = _Resolver(context.builder(function))
    users = [
        inst
        for inst in function.instructions()
        if inst.type not in HANDLES and any(map(resolver.is_open, inst.args))
    ]
    for user in users:
        resolver.resolve(user)
    return bool(users)


class _Resolver:
    def __init__(self, builder: Builder) -> None:
        self._b = builder
        self._bindings = builder.module.interface.bindings
        self._numbers: dict[Value, tuple[Value, Value]] = {}
        self._keys: dict[tuple[int, Value, object], Value] = {}

    def is_open(self, value: Value) -> bool:
        if value.type not in HANDLES:
            return False
        root = split_pointer(value)[0]
        if not isinstance(root, Inst) or root.op is not ops.RESOURCE:
            return True
        count, index = self._count(root), root.args[0]
        return not isinstance(index, Const) or index.bits >= count

    def resolve(self, user: Inst) -> None:
        b, handle = self._b, next(filter(self.is_open, user.args), None)
        if handle is None:
            return
        numbers = {arg: self._as_numbers(arg) for arg in user.args if self.is_open(arg)}
        key, candidates = numbers[handle][0], self._candidates(handle)
        types = user.type.members or [user.type] * bool(user.type.bits)
        results: list[Value] = [const(type, 0) for type in types]
        copies = []
        for bound in candidates:
            before = user.block
            if len(candidates) > 1:
                after, picked = split_block(b.function, user), b.function.new_block("picked")
                is_picked = b.at(user).at_end(before)(ops.IEQ, key, _key_of(bound))
                b.branch(is_picked, picked, after)
                b.at_end(picked)
            else:
                b.at(user)
            args = [
                self._handle(arg, bound, numbers[arg][1])
                if arg in numbers and numbers[arg][0] is key
                else arg
                for arg in user.args
            ]
            copies.append(b.insert(user.op, user.type, args, user.attr, user.flags))
            found = b.members(copies[-1])
            if len(candidates) > 1:
                b.jump(after)
                pairs = zip(results, found, strict=True)
                found = [after.add_phi(new.type, [old, new]) for old, new in pairs]
            results = found
        replace_members(user, results)
        for copy in copies:
            self.resolve(copy)

    def _handle(self, like: Value, bound: Bound, offset: Value) -> Value:
        b, index = self._b, const(B32, bound.element)
        handle = b.insert(ops.RESOURCE, like.type, [index], Resource(bound.binding))
        return b.ptradd(handle, offset) if like.type is BUFFER else handle

    def _count(self, resource: Inst) -> int:
        binding = self._bindings[resource.attr.binding]
        if binding.count == UNSIZED:
            problem = f"'{binding.name}' is an array of unknown size, and this chip has fixed slots"
            raise UnsupportedError(problem, resource.location)
        return binding.count or 1

    def _candidates(self, handle: Value) -> list[Bound]:
        found: set[Bound] = set()
        reached = [handle]
        for value in reached:
            if isinstance(value, Inst) and value.op is ops.RESOURCE:
                elements, index = range(self._count(value)), value.args[0]
                chosen = elements[index.bits :][:1] if isinstance(index, Const) else elements
                if len(chosen) > RESOURCES:
                    name = self._bindings[value.attr.binding].name
                    problem = f"'{name}' has {len(chosen):,} elements, and this chip has"
                    raise UnsupportedError(f"{problem} {RESOURCES} slots", value.location)
                found.update(Bound(value.attr.binding, element) for element in chosen)
            else:
                reached += [a for a in value.args if a.type in HANDLES and a not in reached]
        return sorted(found)

    def _as_numbers(self, handle: Value) -> tuple[Value, Value]:
        """Which descriptor it is, and its offset."""
        if handle in self._numbers:
            return self._numbers[handle]
        zero: Value = const(B32, 0)
        if not isinstance(handle, Inst):
            return zero, zero
        if handle.op is ops.PHI:
            keys, offsets = handle.block.add_phi(B32), handle.block.add_phi(B32)
            self._numbers[handle] = keys, offsets
            rows = [self._as_numbers(arg) for arg in handle.args]
            keys.set_args(key for key, _ in rows)
            offsets.set_args(offset for _, offset in rows)
            return keys, offsets
        rows = [self._as_numbers(arg) for arg in handle.args if arg.type in HANDLES]
        b = self._b.at(handle)
        if handle.op is ops.RESOURCE:
            # A combined image and sampler share their number, so that one test picks both.
            name = handle.attr.binding, handle.args[0], handle.block
            if name not in self._keys:
                first = next(i for i in handle.block if i.op is ops.RESOURCE and _same(i, handle))
                self._keys[name] = b.at(first)(ops.IADD, name[1], _key_of(Bound(name[0])))
            key, offset = self._keys[name], zero
        elif handle.op is ops.PTRADD:
            key, offset = rows[0][0], b(ops.IADD, rows[0][1], handle.args[1])
        else:
            key, offset = (b(ops.SELECT, handle.args[0], *it) for it in zip(*rows, strict=True))
        self._numbers[handle] = key, offset
        return key, offset


def _same(a: Inst, b: Inst) -> bool:
    return bool(a.attr == b.attr and a.args == b.args)


def _key_of(bound: Bound) -> int:
    return bound.binding * _KEYS_PER_BINDING + bound.element
