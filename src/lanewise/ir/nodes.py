"""Values, instructions, blocks, functions and modules, with the edits that keep them consistent.

Lanes reconverge as early as they can: all that reach a block in the same iteration of every
enclosing loop run it together. That is what a convergent op sees.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from mypy_extensions import mypyc_attr

from lanewise.errors import Location
from lanewise.interface import Interface
from lanewise.ir import floats, integers, ops
from lanewise.ir.attributes import Variable
from lanewise.ir.ops import Op
from lanewise.ir.remarks import Remark
from lanewise.ir.types import B1, VOID, Type

# Constants have an op too, so that `value.op is ops.IADD` needs no isinstance before it.
CONSTANT = Op("constant", ">x", None, 0)
UNDEFINED = Op("undefined", ">x", None, 0)


@mypyc_attr(weakrefs=True)
class Value:
    __slots__ = ("args", "op", "type")

    op: Op
    type: Type
    args: list[Value]  # Change them only through `Inst`'s methods.


@mypyc_attr(weakrefs=True)
class Const(Value):
    """Interned, so that equal constants are one object. Make one with `const`."""

    __slots__ = ("__weakref__", "bits")

    def __init__(self, type: Type, bits: int) -> None:
        self.op, self.type, self.args, self.bits = CONSTANT, type, [], bits

    @property
    def signed(self) -> int:
        return integers.signed(self.bits, self.type.bits)

    @property
    def real(self) -> float:
        return floats.to_float(self.bits, self.type.bits)

    def __repr__(self) -> str:
        return f"{self.type} {self.bits:#x}"


class Undef(Value):
    """A value that was never written. Each use may see other bits. Make one with `undef`."""

    __slots__ = ()

    def __init__(self, type: Type) -> None:
        self.op, self.type, self.args = UNDEFINED, type, []

    def __repr__(self) -> str:
        return f"{self.type} undef"


_constants: WeakValueDictionary[tuple[Type, int], Const] = WeakValueDictionary()
_undefined: dict[Type, Undef] = {}


def const(type: Type, value: int) -> Const:
    key = type, value & type.mask
    found = _constants.get(key)
    if found is None:
        found = _constants[key] = Const(*key)
    return found


def float_const(type: Type, value: float) -> Const:
    return const(type, floats.to_bits(value, type.bits))


def undef(type: Type) -> Undef:
    return _undefined.get(type) or _undefined.setdefault(type, Undef(type))


TRUE = const(B1, 1)
FALSE = const(B1, 0)


class Inst(Value):
    """An instruction and the value that it defines."""

    __slots__ = ("attr", "block", "flags", "location", "name", "next", "prev", "users")

    block: Block  # Set on insertion.

    def __init__(
        self,
        op: Op,
        type: Type,
        args: Iterable[Value] = (),
        attr: Any = None,
        flags: int = 0,
        location: Location | None = None,
    ) -> None:
        self.op = op
        self.type = type
        self.args = list(args)
        self.attr = attr
        self.flags = flags
        self.location = location
        self.name = ""  # The source variable that it holds, where known.
        self.users: dict[Inst, int] = {}  # How many times each one uses it.
        self.prev: Inst | None = None
        self.next: Inst | None = None
        for arg in self.args:
            if isinstance(arg, Inst):
                arg.users[self] = arg.users.get(self, 0) + 1

    @property
    def erased(self) -> bool:
        return self.block is NOWHERE

    def set_arg(self, index: int, value: Value) -> None:
        self._release(self.args[index])
        self.args[index] = value
        self._hold(value)

    def add_arg(self, value: Value) -> None:
        self.args.append(value)
        self._hold(value)

    def remove_arg(self, index: int) -> None:
        self._release(self.args.pop(index))

    def set_args(self, values: Iterable[Value]) -> None:
        old, self.args = self.args, list(values)
        for value in self.args:
            self._hold(value)
        for value in old:
            self._release(value)

    def replace_uses(self, value: Value) -> None:
        if value is self:
            return
        users, self.users = self.users, {}
        for user, count in users.items():
            args = user.args
            for _ in range(count):
                args[args.index(self)] = value
            if isinstance(value, Inst):
                value.users[user] = value.users.get(user, 0) + count

    def replace_with(self, value: Value) -> None:
        """Give every use `value` instead, and erase this instruction."""
        if isinstance(value, Inst) and not value.name:
            value.name = self.name
        self.replace_uses(value)
        self.erase()

    def erase(self) -> None:
        """Take it out for good. Erasing a terminator leaves the block's edges as they are."""
        args, self.args = self.args, []
        for value in args:
            self._release(value)
        self.block.unlink(self)

    def move_before(self, other: Inst) -> None:
        self.block.unlink(self)
        other.block.insert(self, other)

    def _hold(self, value: Value) -> None:
        if isinstance(value, Inst):
            value.users[self] = value.users.get(self, 0) + 1

    def _release(self, value: Value) -> None:
        if isinstance(value, Inst):
            if value.users[self] == 1:
                del value.users[self]
            else:
                value.users[self] -= 1

    def __repr__(self) -> str:
        return f"<{self.op} {self.type} {self.name or self.location or ''}>"


@dataclass(frozen=True, slots=True)
class LoopHint:
    """The source's wish for a loop: `unroll` 1 forbids unrolling, and 0 asks for all of it."""

    unroll: int


class Block:
    """A list of instructions: phis first, and one terminator last."""

    __slots__ = ("first", "last", "loop_hint", "name", "preds", "succs")

    def __init__(self, name: str = "") -> None:
        self.name = name  # A hint for people; it need not be unique.
        self.first: Inst | None = None
        self.last: Inst | None = None
        self.preds: list[Block] = []
        self.succs: list[Block] = []
        self.loop_hint: LoopHint | None = None  # On a loop's header.

    def __iter__(self) -> Iterator[Inst]:
        """The instructions as they are now, less those that leave before their turn."""
        for inst in self.listed():
            if inst.block is self:
                yield inst

    def listed(self) -> list[Inst]:
        """The instructions as they are now. It is the faster way for a loop that only reads."""
        found = []
        inst = self.first
        while inst is not None:
            found.append(inst)
            inst = inst.next
        return found

    @property
    def terminator(self) -> Inst:
        assert self.last is not None and self.last.op.ends_block
        return self.last

    @property
    def phis(self) -> list[Inst]:
        found = []
        inst = self.first
        while inst is not None and inst.op is ops.PHI:
            found.append(inst)
            inst = inst.next
        return found

    @property
    def after_phis(self) -> Inst | None:
        inst = self.first
        while inst is not None and inst.op is ops.PHI:
            inst = inst.next
        return inst

    def insert(self, inst: Inst, before: Inst | None = None) -> Inst:
        """Put `inst` in front of `before`, or at the end."""
        after = self.last if before is None else before.prev
        inst.block, inst.prev, inst.next = self, after, before
        if after is None:
            self.first = inst
        else:
            after.next = inst
        if before is None:
            self.last = inst
        else:
            before.prev = inst
        return inst

    def unlink(self, inst: Inst) -> None:
        if inst.prev is None:
            self.first = inst.next
        else:
            inst.prev.next = inst.next
        if inst.next is None:
            self.last = inst.prev
        else:
            inst.next.prev = inst.prev
        inst.block, inst.prev, inst.next = NOWHERE, None, None

    def take_from(self, first: Inst) -> None:
        """Move `first`, and all that follows it in its block, to the end of this one."""
        source, before = first.block, first.prev
        inst: Inst | None = first
        while inst is not None:
            inst.block = self
            inst = inst.next
        first.prev = self.last
        if self.last is None:
            self.first = first
        else:
            self.last.next = first
        self.last, source.last = source.last, before
        if before is None:
            source.first = None
        else:
            before.next = None

    def add_phi(self, type: Type, args: Sequence[Value] = ()) -> Inst:
        return self.insert(Inst(ops.PHI, type, args), self.first)

    def __repr__(self) -> str:
        return f"<block {self.name}>"


NOWHERE = Block("nowhere")


@dataclass(eq=False, slots=True, repr=False)
class Function:
    """`blocks[0]` is the entry and has no predecessor. The others are in no special order."""

    name: str
    parameters: list[Type] = field(default_factory=list)
    result: Type = VOID  # A tuple if `return` has several arguments.
    blocks: list[Block] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # Private, and fresh in each call.
    inline: bool | None = None  # The source's wish, if it has one.
    location: Location | None = None
    # What `analysis` has worked out from the CFG alone, and checks before it uses it again.
    cfg_analyses: dict[str, Any] = field(default_factory=dict, init=False)
    # Results of pure functions, by their arguments, which each run of an analysis would repeat.
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def new_block(self, name: str = "") -> Block:
        self.blocks.append(block := Block(name))
        return block

    def instructions(self) -> Iterator[Inst]:
        for block in list(self.blocks):
            for inst in block.listed():
                if inst.block is block:
                    yield inst

    def listed(self) -> list[Inst]:
        """As `Block.listed`."""
        found = []
        for block in self.blocks:
            inst = block.first
            while inst is not None:
                found.append(inst)
                inst = inst.next
        return found

    def __repr__(self) -> str:
        return f"<function {self.name}>"


@dataclass(frozen=True, slots=True)
class AluTraits:
    """What the chip does in one instruction, for the builtin library to choose its methods by."""

    has_fma: bool = True
    has_ldexp: bool = True  # If not, it flushes denormals too.
    has_fast_doubles: bool = True
    has_signed_mul24: bool = True


@dataclass(eq=False, slots=True, repr=False)
class Module:
    """One entry point and all that it needs. `functions[0]` is the entry; it has no parameters."""

    interface: Interface
    functions: list[Function] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # Those that outlive a call.
    flush_denormals: bool = False  # Of 32-bit floats; the other widths always keep theirs.
    remarks: list[Remark] = field(default_factory=list)
    alu: AluTraits = field(default_factory=AluTraits)

    @property
    def entry(self) -> Function:
        return self.functions[0]
