"""Random operands and modifiers for any opcode. The encoder may refuse some of them."""

from lanewise.isa import names
from lanewise.isa.encode import offset_range
from lanewise.isa.formats import dual, image
from lanewise.isa.formats.memory import SEGMENTS
from lanewise.isa.formats.scalar import counter_limits
from lanewise.isa.formats.vector import select_bit, source_types
from lanewise.isa.instruction import EXEC, M0, NULL, VCC, VGPR0, Imm, Instruction, Reg, RegList
from lanewise.isa.layouts import layouts
from lanewise.isa.listing import repeats_data, sdwa_fields
from lanewise.isa.opcodes import VECTOR_ALU_FORMATS, Format, Kind
from lanewise.isa.operands import inline_codes, literal_value
from lanewise.isa.targets import Feature

# The leading operands of instructions that take only a few values there.
_RESTRICTED = {
    **{f"s_waitcnt_{counter}cnt": (Reg(NULL),) for counter in ("vs", "vm", "exp", "lgkm")},
    "s_barrier_signal": (Imm(0xFFFFFFFF),),
    "s_barrier_signal_isfirst": (Reg(M0),),
    "s_cbranch_g_fork": (Reg(4, 2), Reg(8, 2)),
    "s_set_gpr_idx_mode": (Imm(9),),
    "s_set_gpr_idx_on": (Reg(3), Imm(5)),
    "s_delay_alu": (Imm(0x4B9),),
}


class Variants:
    def __init__(self, random, target, wave_size):
        self.random, self.target, self.wave_size = random, target, wave_size

    def chance(self, probability):
        return self.random.random() < probability

    def vgpr(self, size=1):
        return Reg(VGPR0 + self.random.randrange(self.random.choice([120, 257]) - size), size)

    def sgpr(self, size=1):
        if size <= 2 and self.chance(0.15):
            return Reg(VCC, size)
        return Reg(self.random.randrange(0, 100 - size, min(size, 4) if size != 3 else 4), size)

    def scalar(self, type):
        size = type.dwords(self.wave_size)
        if size > 2 or self.chance(0.4):
            return self.sgpr(size)
        if self.chance(0.2):
            return self.random.choice([Reg(EXEC, size), Reg(NULL), Reg(M0)])
        if self.chance(0.6):
            return Imm(self.random.choice(list(inline_codes(type, self.target))))
        return self.literal(type)

    def literal(self, type):
        return Imm(literal_value(self.random.getrandbits(32) & ~(1 << 23), type))  # Never a NaN.

    def operand(self, type):
        size = type.dwords(self.wave_size) or 1
        if type.kind is Kind.VGPR or (type.kind is Kind.SOURCE and self.chance(0.7)):
            return self.vgpr(size)
        if type.kind is Kind.MASK:
            return Reg(VCC, size) if self.chance(0.6) else self.sgpr(size)
        if type.kind is Kind.SGPR:
            return self.sgpr(size)
        if type.kind is Kind.LITERAL:
            return self.literal(type)
        if type.kind in (Kind.IMMEDIATE, Kind.LABEL):
            return Imm(self.random.getrandbits(self.random.choice([2, 4, 16])))
        return self.scalar(type)

    def some(self, *flags):
        return {flag: 1 for flag in flags if self.chance(0.3)}

    def instruction(self, opcode):
        if opcode.format is Format.VOPD:
            halves = self.random.choices(list(dual.dual_opcodes(self.target).values()), k=2)
            return dual.dual(*(self.plain(half, {}) for half in halves))
        if opcode.format in VECTOR_ALU_FORMATS:
            return self.vector(opcode)
        if opcode.name == "s_waitcnt":
            limits = counter_limits(self.target).items()
            counts = {name: self.random.randrange(top) for name, top in limits if self.chance(0.7)}
            return Instruction(opcode.name, modifiers=counts)
        instruction = self.plain(opcode, {})
        if opcode.name in _RESTRICTED:
            instruction.uses = (
                _RESTRICTED[opcode.name] + instruction.uses[len(_RESTRICTED[opcode.name]) :]
            )
        adjust = _ADJUSTERS.get(opcode.format)
        if adjust and opcode.uses:
            adjust(self, instruction, opcode)
        if "gds" in opcode.flags:
            instruction.modifiers["gds"] = 1
        instruction.modifiers = {name: n for name, n in instruction.modifiers.items() if n}
        return instruction

    def plain(self, opcode, modifiers):
        defs = tuple(map(self.operand, opcode.defs))
        uses = tuple(map(self.operand, source_types(opcode, modifiers)))
        return Instruction(opcode.name, defs, uses, modifiers)

    def mask(self, types):
        return sum(1 << select_bit(type) for type in types if self.chance(0.3))

    def vector(self, opcode):
        floats = [type for type in opcode.uses if type.is_float]
        modifiers = {}
        if self.chance(0.6):
            modifiers = {"neg": self.mask(floats), **self.some("clamp")}
            packed = opcode.format is Format.VOP3P and "mix" not in opcode.flags
            modifiers["neg_hi" if packed else "abs"] = self.mask(floats)
            modifiers["omod"] = self.random.choice([0, 0, 0, 1, 2, 3])
            results = () if opcode.format is Format.VOP3P else opcode.defs
            halves = [type for type in results + opcode.uses if type.bits == 16 or type.packed]
            modifiers["op_sel"] = self.mask(halves)
            gated = {"clamp", "omod", "op_sel"} - opcode.flags
            modifiers = {name: n for name, n in modifiers.items() if n and name not in gated}
        if opcode.format is Format.VOP3P and "op_sel" in opcode.flags:
            halves = self.mask(opcode.uses)
            if halves not in (0, (1 << len(opcode.uses)) - 1):
                modifiers["op_sel_hi"] = halves
        if "sdwa" in opcode.flags and opcode.uses and self.chance(0.25):
            modifiers |= self.sdwa(opcode)
        elif "dpp" in opcode.flags and self.chance(0.3):
            modifiers |= self.dpp()
        return self.plain(opcode, modifiers)

    def sdwa(self, opcode):
        modifiers = {
            name: self.random.randrange(1, 3) if name == "dst_unused" else self.random.randrange(7)
            for name in sdwa_fields(opcode)
        }
        if opcode.reads_def:
            modifiers["dst_sel"] = 6
        sext = self.mask([type for type in opcode.uses[:2] if not type.is_float])
        return modifiers | ({"sext": sext} if sext else {})

    def dpp(self):
        if self.chance(0.3):
            return {"dpp8": self.random.getrandbits(24), **self.some("fi")}
        control = self.random.choice([*names.DPP_CONTROLS, *range(0, 256, 7)])
        masks = {name: self.random.randrange(15) for name in self.some("row_mask", "bank_mask")}
        return {"dpp_ctrl": control, **masks, **self.some("bound_ctrl", "fi")}

    def memory(self, instruction, opcode):
        """The offset, the cache policy, and whether an atomic returns."""
        modifiers = instruction.modifiers
        if opcode.format is not Format.MIMG and self.chance(0.7):
            offsets = offset_range(opcode, self.target)
            modifiers["offset"] = self.random.choice(offsets[: self.random.choice([200, 1 << 40])])
        atomic = "atomic" in opcode.flags
        if self.target.generation >= 12:
            modifiers["scope"] = self.random.randrange(4)
            modifiers["th"] = self.random.randrange(3)
        elif opcode.flags & {"load", "store", "atomic"}:
            layout = layouts(self.target.generation)
            available = layout["FLAT" if opcode.format in SEGMENTS else opcode.format].modifiers
            policies = ("glc", "slc") if atomic else ("glc", "slc", "dlc")
            modifiers |= self.some(*(name for name in policies if name in available))
        if atomic and not (modifiers.get("glc") or modifiers.get("th", 0) & 1):
            instruction.defs = ()
        elif repeats_data(opcode):
            instruction.defs = instruction.uses[:1]

    def replace(self, instruction, opcode, role, operand):
        pairs = zip(instruction.uses, opcode.uses, strict=True)
        instruction.uses = tuple(operand if type.role == role else use for use, type in pairs)

    def scalar_memory(self, instruction, opcode):
        self.replace(instruction, opcode, "soffset", self.sgpr() if self.chance(0.4) else None)
        self.memory(instruction, opcode)

    def lds(self, instruction, opcode):
        if "two_offsets" in opcode.flags:
            instruction.modifiers = {f"offset{n}": self.random.getrandbits(8) for n in (0, 1)}
        else:
            instruction.modifiers = {"offset": self.random.getrandbits(15)}

    def buffer(self, instruction, opcode):
        modifiers = instruction.modifiers
        modifiers |= self.some("addr64") or self.some("offen", "idxen")
        size = len(modifiers) + ("addr64" in modifiers)
        self.replace(instruction, opcode, "addr", self.vgpr(size) if size else None)
        if opcode.format is Format.MTBUF:
            modifiers["format"] = self.random.choice(list(names.buffer_formats(self.target)))
        self.memory(instruction, opcode)

    def flat(self, instruction, opcode):
        scratch = opcode.format is Format.SCRATCH
        has_saddr = opcode.format is not Format.FLAT and self.chance(0.5)
        saddr = self.sgpr(1 if scratch else 2) if has_saddr else None
        address = self.vgpr(1 if scratch or has_saddr else 2)
        self.replace(instruction, opcode, "saddr", saddr)
        self.replace(instruction, opcode, "addr", None if scratch and self.chance(0.5) else address)
        self.memory(instruction, opcode)

    def image(self, instruction, opcode):
        name, target, modifiers = opcode.name, self.target, instruction.modifiers
        if "atomic" in opcode.flags:
            modifiers["dmask"] = self.random.choice([3, 15] if "cmpswap" in name else [1, 3])
        else:
            dmasks = [1, 2, 4, 8] if "gather4" in name else range(1, 16)
            modifiers["dmask"] = self.random.choice(dmasks)
            has_d16 = not any(part in name for part in ("pck", "get_"))
            modifiers |= self.some("d16") if has_d16 else {}
            if "load" in opcode.flags and "d16" not in modifiers:
                modifiers |= self.some("tfe")
        if target.has(Feature.NSA):
            modifiers |= {"dim": self.random.randrange(6), **self.some("a16")}
        else:
            modifiers |= self.some("da", "unorm")
        count = image.address_dwords(name, modifiers, target)
        address = self.vgpr(count if count <= 12 else 16)
        if count > 1 and target.has(Feature.NSA) and (target.generation >= 12 or self.chance(0.5)):
            sizes = image.list_sizes(count, opcode, target)
            address = RegList(tuple(map(self.vgpr, sizes)))
        data = self.vgpr(image.data_dwords(name, modifiers, target))
        self.replace(instruction, opcode, "addr", address)
        self.replace(instruction, opcode, "src0", data)
        instruction.defs = (data,) * len(opcode.defs)
        self.memory(instruction, opcode)

    def export(self, instruction, opcode):
        instruction.uses = tuple(use if self.chance(0.7) else None for use in instruction.uses)
        target = self.random.choice([0, 5, 8, 12, 15])
        instruction.modifiers = {"target": target, **self.some("done", "vm")}

    def interpolation(self, instruction, opcode):
        instruction.modifiers = {"attr": self.random.randrange(32), **self.some("attr_chan")}
        if opcode.uses[0].kind is Kind.IMMEDIATE:
            instruction.uses = (Imm(self.random.randrange(3)),)


_ADJUSTERS = {
    Format.SMEM: Variants.scalar_memory,
    Format.DS: Variants.lds,
    Format.MUBUF: Variants.buffer,
    Format.MTBUF: Variants.buffer,
    **dict.fromkeys(SEGMENTS, Variants.flat),
    Format.MIMG: Variants.image,
    Format.EXP: Variants.export,
    Format.VINTRP: Variants.interpolation,
}
