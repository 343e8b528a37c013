"""Appends machine instructions, and moves their operands to where the hardware can read them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from lanewise.backend.gcn.mir import (
    UNDEFINED,
    MBlock,
    MFunction,
    MInst,
    Operand,
    Temp,
    Virtual,
    copy,
    fresh,
)
from lanewise.ir.nodes import Inst, Value
from lanewise.isa.formats.vector import source_types
from lanewise.isa.instruction import NULL, VCC, VGPR0, Imm, Reg
from lanewise.isa.opcodes import Format, Kind, Opcode, OperandType, opcode_table
from lanewise.isa.operands import is_inline, literal_dword
from lanewise.isa.targets import Feature

Piece = Temp | Imm
Pieces = tuple[Piece, ...]  # A value's dwords, the lowest first.
Source = Value | Piece | Pieces | Reg | int

DWORD = 0xFFFF_FFFF
ZERO = Imm(0)
ONES = Imm(DWORD)

_NO_LITERAL = frozenset({"src0_sel", "src1_sel", "dpp_ctrl"})
# Looking a member up on its enum is slow.
_VGPR, _SOURCE, _MASK, _IMMEDIATE = Kind.VGPR, Kind.SOURCE, Kind.MASK, Kind.IMMEDIATE
_TAKES_VGPR = (Kind.VGPR, Kind.SOURCE)
_ONLY_REGISTERS = (Kind.VGPR, Kind.SGPR, Kind.MASK)


def is_vector(pieces: Pieces) -> bool:
    for piece in pieces:  # noqa: SIM110 (a generator is slower)
        if isinstance(piece, Temp) and piece.vector:
            return True
    return False


def constant_of(pieces: Pieces) -> int | None:
    bits = 0
    for piece in reversed(pieces):
        if not isinstance(piece, Imm):
            return None
        bits = bits << 32 | piece.bits
    return bits


def constant_pieces(bits: int, dwords: int) -> Pieces:
    if dwords == 1:
        return (Imm(bits & DWORD),)
    return tuple(Imm(bits >> 32 * index & DWORD) for index in range(dwords))


class Emitter:
    """Within a block, asking for the same pure instruction again gives the first one's result."""

    def __init__(self, function: MFunction) -> None:
        self.function = function
        self.target = function.target
        self.opcodes = opcode_table(function.target)
        self.block: MBlock = MBlock("")
        self.source: Inst | None = None
        self.whole_wave = False
        self._has_long_literals = function.target.has(Feature.VOP3_LITERAL)
        self.producers: dict[Temp, MInst] = {}
        self._results: dict[Hashable, Pieces] = {}
        self._glue_starts: list[int] = []

    def value_pieces(self, value: Value) -> Pieces:
        raise NotImplementedError

    def pieces(self, source: Source, dwords: int = 1) -> Pieces:
        """`dwords` matters only for a bare number."""
        if isinstance(source, Value):
            return self.value_pieces(source)
        if isinstance(source, Virtual):
            return source
        if isinstance(source, (Temp, Imm)):
            return (source,)
        if isinstance(source, int):
            return constant_pieces(source, dwords)
        assert not isinstance(source, Reg)
        return source

    def start_block(self, block: MBlock) -> None:
        self.block = block
        self.forget_results()

    def forget_results(self) -> None:
        self._results = {}

    def recall(self, key: Hashable) -> Pieces | None:
        return self._results.get(key)

    def remember(self, key: Hashable, make: Callable[[], Pieces]) -> Pieces:
        if key not in self._results:
            self._results[key] = make()
        return self._results[key]

    def temps(self, vector: bool, size: int = 1) -> Virtual:
        temps = fresh(vector, size, self.source)
        if self.whole_wave and vector:
            for temp in temps:
                temp.whole_wave = True
        return temps

    def mask_temps(self) -> Virtual:
        return self.temps(False, self.function.mask_dwords)

    def append(self, inst: MInst) -> MInst:
        self.block.instructions.append(inst)
        return inst

    def emit(
        self,
        name: str,
        defs: Sequence[Operand] = (),
        uses: Sequence[Operand] = (),
        **modifiers: int,
    ) -> MInst:
        """Add exactly this instruction."""
        return self.append(MInst(name, self.opcodes[name], defs, uses, modifiers, self.source))

    def keep_last(self) -> None:
        """The last instruction has an effect that its temps do not show."""
        self.block.instructions[-1].effect = True

    def pseudo(self, name: str, defs: Sequence[Operand] = ()) -> MInst:
        return self.append(MInst(name, None, defs, [], {}, self.source))

    def undefined(self, vector: bool, size: int = 1) -> Virtual:
        temps = self.temps(vector, size)
        self.pseudo(UNDEFINED, [temps])
        return temps

    def start_glue(self) -> None:
        self._glue_starts.append(len(self.block.instructions))

    def end_glue(self) -> None:
        for inst in self.block.instructions[self._glue_starts.pop() : -1]:
            inst.glued = True

    @contextmanager
    def glued(self) -> Iterator[None]:
        """Keep these instructions together, as those that talk through SCC must be."""
        self.start_glue()
        yield
        self.end_glue()

    def assign(self, target: Temp, piece: Piece) -> None:
        """Copy one dword into a given temp, from either bank or from a constant."""
        if isinstance(piece, Temp) and piece.vector == target.vector:
            self.append(copy(target, piece, self.source))
            return
        operand = piece if isinstance(piece, Imm) else Virtual((piece,))
        scalar_move = "s_mov_b32" if isinstance(piece, Imm) else "v_readfirstlane_b32"
        self.emit("v_mov_b32" if target.vector else scalar_move, [Virtual((target,))], [operand])

    def copy_of(self, source: Source, vector: bool) -> Virtual:
        """New temps that hold `source`, for an instruction that overwrites its operand."""
        pieces = self.pieces(source)
        temps = self.temps(vector, len(pieces))
        for temp, piece in zip(temps, pieces, strict=True):
            self.assign(temp, piece)
        return temps

    def fixed_temps(self, register: int, size: int = 1) -> Virtual:
        temps = self.temps(register >= VGPR0, size)
        for index, temp in enumerate(temps):
            temp.fixed = register + index
        return temps

    def in_register(self, register: int, source: Source) -> Virtual:
        """A copy of `source` that must lie in this very register, and those after it."""
        pieces = self.pieces(source)
        temps = self.fixed_temps(register, len(pieces))
        for temp, piece in zip(temps, pieces, strict=True):
            self.assign(temp, piece)
        return temps

    def vector(self, source: Source) -> Virtual:
        return self._in_bank(self.pieces(source), True)

    def scalar(self, source: Source) -> Virtual:
        """A VGPR is read from the first active lane, so it must be uniform."""
        return self._in_bank(self.pieces(source), False)

    def _in_bank(self, pieces: Pieces, vector: bool) -> Virtual:
        temps: list[Temp] = []
        for piece in pieces:
            if isinstance(piece, Imm) or piece.vector != vector:
                # Each dword of a tuple needs a register of its own, so only one shares a copy.
                shared = self._results.get((piece, vector), (None,))[0]
                moved = shared if isinstance(shared, Temp) and shared not in temps else None
                if moved is None:
                    moved = self.copy_of(piece, vector)[0]
                    moved.recipe = piece if isinstance(piece, Imm) else None
                    self._results[piece, vector] = (moved,)
                piece = moved
            temps.append(piece)
        return Virtual(temps)

    def salu(self, name: str, *sources: Source, into: Operand = None) -> Virtual:
        """A scalar instruction. Its result is `into`, or else new temps, which it returns."""
        opcode = self.opcodes[name]
        uses: list[Operand] = []
        literals: set[int] = set()
        for source, type in zip(sources, opcode.uses, strict=True):
            if isinstance(source, Reg):
                uses.append(source)
                continue
            pieces = self.pieces(source, type.dwords(32))
            constant = self._constant_operand(pieces, type, literals, len(literals) < 1)
            uses.append(self.scalar(pieces) if constant is None else constant)
        if into is not None or not opcode.defs:
            self.emit(name, [into] if opcode.defs else [], uses)
            return Virtual()
        if self._glue_starts:
            return self._define(opcode, uses, {})
        return self._define_once(opcode, uses, {})

    def valu(self, name: str, *sources: Source, **modifiers: int) -> Virtual:
        """A vector instruction. Returns its result; `carry_of` finds a second one."""
        opcode = self.opcode_for(name)
        uses = self._vector_operands(opcode, sources, modifiers)
        if not opcode.defs:
            self.emit(name, [], uses, **modifiers)
            return Virtual()
        return self._define_once(opcode, uses, modifiers)

    def opcode_for(self, name: str) -> Opcode:
        """Where every add has a carry, that add stands in, and its carry is dead."""
        return self.opcodes.get(name) or self.opcodes[name.replace("_nc_", "_co_")]

    def carry_of(self, result: Virtual) -> Virtual:
        producer = self.producers[result[0]]
        if not isinstance(producer.defs[1], Virtual):
            producer.set_operands([producer.defs[0], self.mask_temps()], producer.uses)
        carry = producer.defs[1]
        assert isinstance(carry, Virtual)
        return carry

    def reemit(self, producer: MInst, **modifiers: int) -> Virtual:
        """The same instruction again with more modifiers."""
        assert producer.opcode is not None
        return self._define_once(producer.opcode, producer.uses, producer.modifiers | modifiers)

    def fits_one_instruction(self, sources: Sequence[Source]) -> bool:
        """Whether these 32-bit operands pass the constant bus with no copy."""
        scalars = {piece for s in sources for piece in self.pieces(s) if not is_vector((piece,))}
        constants = {piece for piece in scalars if isinstance(piece, Imm)}
        inline = {piece for piece in constants if is_inline(piece.bits, 32, self.target)}
        literals = len(constants - inline)
        room = self.target.constant_bus_reads
        return len(scalars - inline) <= room and literals <= self._has_long_literals

    def _constant_operand(
        self, pieces: Pieces, type: OperandType, literals: set[int], may_add_literal: bool
    ) -> Imm | None:
        bits = constant_of(pieces)
        if bits is None or type.kind in _ONLY_REGISTERS:
            return None
        bits &= (1 << type.bits) - 1
        if type.kind is _IMMEDIATE or is_inline(bits, type, self.target):
            return Imm(bits)
        literal = literal_dword(bits, type)
        # Generations disagree on how a 64-bit integer extends a literal's top bit.
        if literal is None or (type.bits == 64 and not type.is_float and literal >> 31):
            return None
        if literal in literals or may_add_literal:
            literals.add(literal)
            return Imm(bits)
        return None

    def _vector_operands(
        self, opcode: Opcode, sources: Sequence[Source], modifiers: dict[str, int]
    ) -> list[Operand]:
        if plain := self._in_vgprs_already(opcode, sources):
            return plain
        room = 1 if "one_scalar" in opcode.flags else self.target.constant_bus_reads
        room -= VCC in opcode.reads
        no_literal = "mix" in opcode.flags or not _NO_LITERAL.isdisjoint(modifiers)
        no_literal |= not self._has_long_literals
        types = source_types(opcode, modifiers)
        uses: list[Operand] = [None] * len(sources)
        on_bus: set[Operand] = set()
        literals: set[int] = set()
        flexible = []
        for index, (source, type) in enumerate(zip(sources, types, strict=True)):
            if isinstance(source, Reg):
                uses[index] = source
                on_bus.add(source)
                continue
            pieces = self.pieces(source, type.dwords(self.function.wave_size))
            if type.kind is _VGPR or (type.kind is _SOURCE and is_vector(pieces)):
                uses[index] = self.vector(pieces)
            elif type.kind is _SOURCE:
                flexible.append((index, pieces, type))
            elif (constant := self._constant_operand(pieces, type, literals, False)) is not None:
                uses[index] = constant
            else:
                uses[index] = self.scalar(pieces)
                on_bus.add(uses[index])
        # What already has a copy in a VGPR is the last to claim the bus.
        if len(flexible) > 1:
            flexible.sort(key=lambda entry: (entry[1][0], True) in self._results)
        for index, pieces, type in flexible:
            has_room = len(on_bus) + len(literals) < room
            may_add = has_room and not literals and not no_literal
            if (constant := self._constant_operand(pieces, type, literals, may_add)) is not None:
                uses[index] = constant
            elif has_room or pieces in on_bus:
                uses[index] = self.scalar(pieces)
                on_bus.add(uses[index])
            else:
                uses[index] = self.vector(pieces)
        return uses

    def _in_vgprs_already(self, opcode: Opcode, sources: Sequence[Source]) -> list[Operand] | None:
        """The operands, if each is one VGPR. That is the usual case, and needs no thought."""
        uses: list[Operand] = []
        for source, type in zip(sources, opcode.uses, strict=True):
            if not isinstance(source, Inst) or type.kind not in _TAKES_VGPR:
                return None
            pieces = self.value_pieces(source)
            first = pieces[0]
            if len(pieces) > 1 or not isinstance(first, Temp) or not first.vector:
                return None
            uses.append(Virtual((first,)))
        return uses

    def _define_once(
        self, opcode: Opcode, uses: Sequence[Operand], modifiers: dict[str, int]
    ) -> Virtual:
        key = (opcode.name, *uses, *modifiers.items())
        found = self._results.get(key)
        if isinstance(found, Virtual):
            return found
        self._results[key] = result = self._define(opcode, uses, modifiers)
        return result

    def _define(
        self, opcode: Opcode, uses: Sequence[Operand], modifiers: dict[str, int]
    ) -> Virtual:
        defs: list[Operand] = []
        for type in opcode.defs:
            if type.kind is not _MASK:
                defs.append(self.temps(type.kind is _VGPR, (type.bits + 31) // 32))
            elif defs and opcode.format is Format.VOP3 and self.target.has(Feature.NULL_REGISTER):
                defs.append(Reg(NULL, self.function.mask_dwords))
            else:
                defs.append(self.mask_temps())
        result = defs[0]
        assert isinstance(result, Virtual)
        inst = MInst(opcode.name, opcode, defs, uses, dict(modifiers), self.source)
        self.producers[result[0]] = self.append(inst)
        return result
