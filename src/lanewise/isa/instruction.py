"""A machine instruction on physical registers: what is encoded, decoded, listed and emulated.

Each format's operands and modifiers, as `defs = uses; modifiers`. A part in brackets is there
only for the opcodes that have it, and `x?` may be None.

    SOP1 SOP2 SOPC  [sdst] = sources
    SOPK            [sdst] = Imm of the raw 16 bits.  s_cmpk: (sgpr, Imm).  s_setreg: (Imm, source)
    SOPP            = [Imm of the raw 16 bits, or a branch's Label]
    s_waitcnt       no operands; vmcnt lgkmcnt expcnt, each absent if it is not waited for
    s_waitcnt_vscnt = Reg(NULL), Imm(count).  GFX12's s_wait_loadcnt and its kin: = Imm(count)
    SMEM            sdata = base, soffset?   or   = sdata, base, soffset?; offset glc dlc
    VOP1 VOP2 VOP3  vdst [, carry] = sources [, mask]; neg abs clamp omod op_sel e64
    VOPC            mask = a, b.  From GFX10 on, v_cmpx has no defs
    VOP3P           vdst = sources; op_sel op_sel_hi neg neg_hi clamp (the mix forms: neg abs)
      with SDWA     dst_sel dst_unused src0_sel src1_sel sext
      with DPP      dpp_ctrl row_mask bank_mask bound_ctrl fi,  or  dpp8 fi
    v_dual          both halves are in `pair`; `defs` and `uses` are theirs joined
    VINTRP          vdst = source; attr attr_chan
    DS              [vdst] = [address] [, data0] [, data1]; offset, or offset0 offset1; gds
    MUBUF MTBUF     vdata = vaddr?, descriptor, soffset   or   = vdata, vaddr?, descriptor, soffset
                    offset offen idxen addr64 glc slc dlc tfe format
    FLAT            [vdst] = vaddr [, data]; offset glc slc dlc
    GLOBAL SCRATCH  [vdst] = vaddr [, data], saddr?; as FLAT.  A scratch vaddr may be None too
    MIMG            vdata = vaddr, descriptor [, sampler]   or   = vdata, vaddr, descriptor
                    dmask dim unorm glc slc dlc r128 a16 d16 tfe lwe da
    EXP             = four of vgpr?; target done compr vm

- An atomic returns the old value exactly when it has a def; the encoder then sets `glc` itself.
  A buffer or image atomic's def is its data register.
- `offset` is in bytes on every generation, and is negative where the hardware allows.
  `offset0` and `offset1` count elements, as the hardware does.
- v_fmaak is (a, b, K) and v_fmamk is (a, K, b). A lane mask is one SGPR in wave32, two in wave64.
- `omod` is 1, 2 or 3 for *2, *4 and /2. `op_sel` has bit 3 for the result. `op_sel_hi` defaults
  to all set, but to 0 for the mix forms. A v_permlane keeps FI and BOUND_CTRL in `op_sel`.
- SDWA selects are 0 to 3 for a byte, 4 and 5 for a word, and 6, the default, for the dword.
  `dst_unused` is 0 to pad, 1 to sign-extend, 2 to preserve.
- `dpp_ctrl`, `dpp8`, `format`, `dim` and `target` hold the hardware's field. `row_mask` and
  `bank_mask` default to 15. On GFX12, `th` and `scope` replace `glc`, `slc` and `dlc`.
- A packed operand's Imm is all 32 bits. An inline float there has zeros in its high half.
- Before GFX10 an image instruction does not say how many addresses it reads: a decoded `vaddr`
  is the fewest that the opcode can take.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.errors import Location

# One numbering serves every generation. It is GFX10's; the encoder translates for the others.
VCC = 106
TTMP0 = 108
M0 = 124
NULL = 125
EXEC = 126
SHARED_BASE = 235
PRIVATE_BASE = 237
VCCZ = 251
EXECZ = 252
SCC = 253
VGPR0 = 256
FLAT_SCRATCH = 128  # GCN only. The hardware's own number for it differs between generations.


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
    """A 32-bit literal: the bytes from the label `origin` to the label `target`, plus `addend`."""

    target: str
    origin: str
    addend: int = 0
    high: bool = False  # The upper half of the 64-bit distance instead.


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
    pair: tuple[Instruction, Instruction] | None = None
