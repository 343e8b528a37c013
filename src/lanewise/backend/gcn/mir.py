"""The machine IR: real instructions on virtual registers.

A `Temp` is always one dword. A wider operand is a `Virtual` of several, which the allocator must
make consecutive; so there are no sub-registers, and each dword lives only as long as it is needed.
Most temps have one definition. Those that carry a phi or gather a lane mask have several.

There are two CFGs. A lane follows `lane_preds`, which decide how long a VGPR lives. The wave
follows `successors`, through both sides of a divergent branch, and decides that for an SGPR.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final

from lanewise.backend.gcn.virtual import Scattered as Scattered
from lanewise.backend.gcn.virtual import Virtual as Virtual
from lanewise.errors import Location
from lanewise.ir.nodes import Inst
from lanewise.isa.instruction import Distance, Imm, Label, Reg
from lanewise.isa.opcodes import Opcode, opcode_table
from lanewise.isa.targets import Target


class Temp:
    __slots__ = ("fixed", "recipe", "register", "source", "vector", "whole_wave")

    def __init__(self, vector: bool, source: Inst | None = None) -> None:
        self.vector = vector
        self.source = source  # The IR instruction that it was made for.
        self.whole_wave = False  # A VGPR that is written in switched-off lanes too.
        self.fixed: int | None = None  # The register that it must have.
        self.register = -1  # The one that it got.
        # How to make it again instead of spilling it: a constant, or an offset in the arguments.
        self.recipe: Imm | int | None = None

    def twin(self) -> Temp:
        twin = Temp(self.vector, self.source)
        twin.whole_wave, twin.recipe = self.whole_wave, self.recipe
        return twin


Operand = Virtual | Reg | Imm | Label | Distance | None

# Pseudo-instructions.
COPY: Final = "copy"  # One dword, within a bank. It vanishes if both ends get one register.
UNDEFINED: Final = "undefined"  # Starts a live range, and writes nothing.
INPUTS: Final = "inputs"  # Defines what the launch or the caller left in registers.
ORDER: Final = "order"  # Keeps memory accesses on their side of it.

CALL: Final = "s_swappc_b64"

# The kinds of memory that the scheduler tells apart.
DEVICE: Final = 1
SHARED: Final = 2
PRIVATE: Final = 4
ALL_MEMORY: Final = DEVICE | SHARED | PRIVATE


class MInst:
    __slots__ = (
        "at_boundary",
        "defs",
        "effect",
        "glued",
        "loads",
        "location",
        "modifiers",
        "name",
        "opcode",
        "reads",
        "reenters",
        "source",
        "stores",
        "uses",
        "writes",
    )

    reads: list[Temp]
    writes: list[Temp]

    def __init__(
        self,
        name: str,
        opcode: Opcode | None,
        defs: Sequence[Operand],
        uses: Sequence[Operand],
        modifiers: dict[str, int],
        source: Inst | None = None,
    ) -> None:
        self.name = name
        self.opcode = opcode  # None for a pseudo-instruction.
        self.modifiers = modifiers
        self.source = source
        self.location: Location | None = source.location if source else None
        self.effect = False  # It stays even if nothing reads its results.
        self.glued = False  # Nothing may come between it and the next one.
        self.at_boundary = False  # It opens or closes its block, and is not scheduled.
        self.reenters = False  # A call that may run this function again, and keeps no register.
        self.loads = self.stores = 0  # The kinds of memory that it must stay in order with.
        self.set_operands(defs, uses)

    def set_operands(self, defs: Sequence[Operand], uses: Sequence[Operand]) -> None:
        self.defs, self.uses = list(defs), list(uses)
        self.writes, self.reads = [], []
        for operand in defs:
            if isinstance(operand, Virtual):
                self.writes += operand
        for operand in uses:
            if isinstance(operand, Virtual):
                self.reads += operand
        if self.opcode and self.opcode.reads_def:
            self.reads += self.writes

    def with_operands(self, defs: Sequence[Operand], uses: Sequence[Operand]) -> MInst:
        twin = MInst(self.name, self.opcode, defs, uses, self.modifiers, self.source)
        twin.location, twin.effect, twin.glued = self.location, self.effect, self.glued
        twin.at_boundary, twin.reenters = self.at_boundary, self.reenters
        twin.loads, twin.stores = self.loads, self.stores
        return twin

    def renamed(self, names: dict[Temp, Temp]) -> MInst:
        def renamed(operand: Operand) -> Operand:
            if isinstance(operand, Virtual):
                return type(operand)(names.get(temp, temp) for temp in operand)
            return operand

        return self.with_operands([*map(renamed, self.defs)], [*map(renamed, self.uses)])

    def touches(self, register: int) -> tuple[bool, bool]:
        """Whether it reads and whether it writes a special register, such as EXEC or SCC."""
        reads = self.opcode is not None and register in self.opcode.reads
        writes = self.opcode is not None and register in self.opcode.writes
        return reads or _names(self.uses, register), writes or _names(self.defs, register)


def _names(operands: list[Operand], register: int) -> bool:
    return any(isinstance(operand, Reg) and operand.first == register for operand in operands)


def copy(target: Temp, source: Temp, origin: Inst | None = None) -> MInst:
    return MInst(COPY, None, [Virtual((target,))], [Virtual((source,))], {}, origin)


def fresh(vector: bool, size: int = 1, source: Inst | None = None) -> Virtual:
    if size == 1:
        return Virtual((Temp(vector, source),))
    return Virtual([Temp(vector, source) for _ in range(size)])


@dataclass(eq=False, slots=True, repr=False)
class MBlock:
    label: str
    depth: int = 0  # Of loops.
    instructions: list[MInst] = field(default_factory=list)
    taken: MBlock | None = None  # Where its last instruction, a conditional branch, goes.
    next: MBlock | None = None  # Where the wave goes otherwise.
    lane_preds: list[MBlock] = field(default_factory=list)
    waiting: int = 0  # Where switched-off lanes will resume: a bit for each of `bodies`.
    skip: MBlock | None = None  # Where the wave may jump from its end, if no lane is left.
    needs_lanes: bool = False  # It must not run with every lane off.

    @property
    def successors(self) -> list[MBlock]:
        return [block for block in (self.taken, self.next) if block]


@dataclass(eq=False, slots=True, repr=False)
class MFunction:
    name: str
    target: Target
    wave_size: int
    blocks: list[MBlock] = field(default_factory=list)  # In layout order.
    bodies: list[MBlock] = field(default_factory=list)  # The blocks that are no gates.
    is_kernel: bool = True
    parameters: list[Virtual] = field(default_factory=list)  # Fixed, as the caller left them.
    on_stack: bool = False  # It is recursive, so its scratch is relative to the stack pointer.
    scratch_bytes: int = 0  # Where its scratch ends.
    pinned: list[Temp] = field(default_factory=list)  # VGPRs kept from start to end, in every lane.

    @property
    def mask_dwords(self) -> int:
        return self.wave_size // 32

    def make(
        self,
        name: str,
        defs: Sequence[Operand] = (),
        uses: Sequence[Operand] = (),
        source: Inst | None = None,
        **modifiers: int,
    ) -> MInst:
        return MInst(name, opcode_table(self.target)[name], defs, uses, modifiers, source)

    def instructions(self) -> Iterator[MInst]:
        for block in self.blocks:
            yield from block.instructions

    def wave_preds(self) -> dict[MBlock, list[MBlock]]:
        preds: dict[MBlock, list[MBlock]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for successor in block.successors:
                preds[successor].append(block)
        return preds


def bundles(instructions: Iterable[MInst]) -> list[list[MInst]]:
    """The instructions in runs that glue holds together."""
    runs: list[list[MInst]] = []
    joined = False
    for inst in instructions:
        if joined:
            runs[-1].append(inst)
        else:
            runs.append([inst])
        joined = inst.glued
    return runs
