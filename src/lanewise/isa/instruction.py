"""A machine instruction on physical registers: what is encoded, decoded, listed and emulated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.errors import Location

# One numbering serves every generation. It is GFX10's; the encoder translates for the others.
VCC = 106
M0 = 124
NULL = 125
EXEC = 126
SHARED_BASE = 235
PRIVATE_BASE = 237
SCC = 253
VGPR0 = 256


class Reg(NamedTuple):
    """`size` consecutive 32-bit registers. SGPRs count from 0 and VGPRs from `VGPR0`."""

    first: int
    size: int = 1


class Imm(NamedTuple):
    """The unsigned bit pattern that the instruction sees, at the operand's width.

    The encoder takes an inline constant where there is one, and else a literal.
    """

    bits: int


class Distance(NamedTuple):
    """A 32-bit literal: the bytes from the label `origin` to the label `target`."""

    target: str
    origin: str


class Label(NamedTuple):
    """A branch target as an operand, or its definition as an item of a program."""

    name: str


class RegList(NamedTuple):
    """The address registers of an image instruction, where they are not consecutive."""

    regs: tuple[Reg, ...]


# None is an operand that is switched off, such as the `off` of a global load.
Operand = Reg | Imm | Distance | Label | RegList | None


@dataclass(slots=True)
class Instruction:
    """One instruction, named as on GFX10 wherever GFX10 has it, and with no encoding suffix.

    `defs` and `uses` are the operands that LLVM's syntax writes, each in its order. They are the
    same in every encoding: a compare always has its mask in `defs`, even when that must be VCC.
    Registers that the syntax leaves out (SCC, EXEC, M0, an accumulator) are in the opcode table.

    `modifiers` holds the other fields under LLVM's names, and omits those at their default.
    `neg`, `abs`, `sext`, `neg_hi`, `op_sel` and `op_sel_hi` have a bit for each use. `dpp_ctrl`
    selects DPP, and any of `dst_sel`, `src0_sel` and `src1_sel` selects SDWA. Otherwise the
    encoder takes the shortest form that fits, unless `e64` is set.
    """

    name: str
    defs: tuple[Operand, ...] = ()
    uses: tuple[Operand, ...] = ()
    modifiers: dict[str, int] = field(default_factory=dict)
    location: Location | None = field(default=None, compare=False)
