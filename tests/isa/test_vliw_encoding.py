"""VLIW instructions as bits and as text. `conformance.vliw_encodings` covers whole corpora."""

import itertools
import random
import struct
import subprocess

import pytest

from conformance.vliw_encodings import check
from conformance.vliw_peers import llvm_shaders
from lanewise.errors import InputError
from lanewise.isa.help import describe
from lanewise.isa.targets import find_target
from lanewise.isa.vliw.alu import Alu, Kind, Packet, Source, constant
from lanewise.isa.vliw.alu_words import alu_codec
from lanewise.isa.vliw.control import AluClause, FetchClause, Program
from lanewise.isa.vliw.decode import decode
from lanewise.isa.vliw.encode import encode
from lanewise.isa.vliw.fetch import Fetch
from lanewise.isa.vliw.layouts import OPCODES, layout, pack, unpack
from lanewise.isa.vliw.listing import format_item, format_packet
from lanewise.isa.vliw.occupancy import gpr_limit, occupancy
from lanewise.isa.vliw.parse import parse_alu, parse_item
from lanewise.isa.vliw.ports import find_swizzles
from tests.support.oracles import program

CHIPS = ("rv670", "rv770", "cypress", "cayman")

# Words that Mesa 25's r600 driver printed, and what it said of them, in our syntax.
FROM_MESA = [
    ("rv670", "801120F8 6F803C10", "SETGE_INT R124.w, 0, KC0[9].x"),
    ("rv670", "801F08FE 6FE04504", "PRED_SETNE_INT (R127.w), PV.z, 0 update_exec_mask"),
    ("rv670", "808084FE 60428C00", "MULADD_IEEE R2.w, PV.y, R4.y, R0.w"),
    ("rv670", "800000FE 20806E10", "SIN R4.y, PV.x"),
    ("cypress", "80000CFE 00804690", "SIN R4.x, PV.w"),
    ("cypress", "801FA4FE 60000010 BF000000 00000000", "ADD R0.w, PV.y, L(-0.5)"),
    ("cypress", "81804CFE 40230801", "MULADD_IEEE R1.z, PV.w, R2.w, R1.z"),
]

KERNEL = """
target triple = "r600--"
@tile = internal addrspace(3) global [8 x float] undef
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %at = getelementptr float, ptr addrspace(1) %out, i32 %i
  %x = load float, ptr addrspace(1) %at
  %kept = getelementptr float, ptr addrspace(3) @tile, i32 %i
  %old = load volatile float, ptr addrspace(3) %kept
  %size = call float @llvm.fabs.f32(float %x)
  %y = fdiv fast float %size, %old
  %z = fsub float 3.0, %y
  store float %z, ptr addrspace(1) %at
  %next = mul i32 %i, %n
  %more = icmp slt i32 %next, 1000
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


def one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("chip", "words", "text"), FROM_MESA)
def test_words_from_mesa(chip, words, text):
    codec, dwords = alu_codec(find_target(chip).vliw), [int(word, 16) for word in words.split()]
    slots = [low | high << 32 for low, high in zip(dwords[::2], dwords[1::2], strict=True)]
    packet, _ = codec.decode(slots, 0, len(slots))
    assert one_line(*format_packet(packet, codec.opcodes)) == text
    packet.instructions[0] = parse_alu(text, packet.instructions[0].slot, codec.opcodes)[0]
    assert codec.encode(packet) == slots


@pytest.mark.parametrize("chip", ["cypress", "cayman"])
def test_llvms_code_comes_back_the_same(chip, tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CONFORMANCE_CACHE", str(tmp_path))
    program("llc-22")
    (tmp_path / "k.ll").write_text(KERNEL)
    [shader] = llvm_shaders(tmp_path / "k.ll", chip)
    assert {"LOOP_END", "VFETCH"} <= {line.split()[0] for line in shader.lines}
    check(shader, find_target(chip))
    with pytest.raises(Exception, match="where the peer has"):
        check(
            shader._replace(lines=[s.replace("R0", "R9") for s in shader.lines]), find_target(chip)
        )


def test_machine_numbers_are_llvms(tmp_path):
    (tmp_path / "empty.ll").write_text('target triple = "r600--"')
    for name in ("rs880", "r630", "rv710", "cedar", "sumo", "turks", "caicos"):
        command = [program("llc-22"), f"-mcpu={name}", "-filetype=obj", tmp_path / "empty.ll"]
        made = subprocess.run([*command, "-o", "-"], capture_output=True, check=True).stdout
        assert made[36] == find_target(name).elf_mach


@pytest.mark.parametrize("chip", CHIPS)
def test_random_alu_words_survive_as_text(chip):
    """Whatever decodes must come back from its text, but for the bits of unused sources."""
    codec, chance, seen = alu_codec(find_target(chip).vliw), random.Random(chip), 0
    for _ in range(4000):
        word = chance.getrandbits(64) & ~(chance.getrandbits(1) * 7 << 47 | 1 << 52) | 1 << 31
        if chance.random() < 0.3:
            word = word & ~511 | chance.randrange(248, 254)
        words = [word, *(chance.getrandbits(chance.choice((8, 64))) for _ in range(2))]
        try:
            packet, _ = codec.decode(words, 0, 3)
        except InputError:
            continue
        [alu], encoded = packet.instructions, codec.encode(packet)
        [text] = format_packet(packet, codec.opcodes)
        packet.instructions[0] = parse_alu(text, alu.slot, codec.opcodes)[0]
        assert codec.encode(packet) == encoded, text
        assert codec.decode(encoded, 0, len(encoded))[0].instructions == [alu]
        seen += 1
    assert seen > 400


@pytest.mark.parametrize("chip", CHIPS)
def test_every_other_instruction_survives_with_random_fields(chip):
    traits, chance = find_target(chip).vliw, random.Random(chip)
    encoding = traits.encoding
    filling = {AluClause: "packets", FetchClause: "fetches"}
    operands = {"Texture": "R0, R0, t0, s0", "Vertex": "R0, R0.x, b0", "MemoryRead": "R0, R0.x"}
    operands |= {
        "Export": "POS0, R0",
        "MemoryWrite": "0, R0",
        "Global": "R0, R0.xyz",
        "Rat": "ADD, RAT0, R0",
    }
    for kind, tables in OPCODES.items():
        used = [(1 << f.width) - 1 << f.shift for f in layout(kind, encoding).values()]
        assert sum(used).bit_count() == sum(map(int.bit_count, used)), "fields overlap"
        plain = next((text for key, text in operands.items() if kind.__name__.startswith(key)), "")
        for name in tables[encoding]:
            item = parse_item(f"{name} {plain}", encoding)
            while True:
                word = chance.getrandbits(128) & sum(used)
                try:
                    values, _ = unpack(kind, word, encoding)
                    break
                except InputError:
                    pass
            for field, value in values.items():
                setattr(item, field, value)
            assert pack(item, encoding) == word
            assert parse_item(format_item(item), encoding) == item
            if kind in filling:
                content = (
                    nop() if kind is AluClause else parse_item("VFETCH R0, R0.x, b0", encoding)
                )
                setattr(item, filling[kind], [content] * traits.fetch_clause_size)
            whole = Program([FetchClause("TEX", [item]) if isinstance(item, Fetch) else item])
            decoded = decode(encode(whole, traits).code, traits).program.items[-1]
            assert (
                format_item(decoded).replace("L0", "").split()
                == format_item(whole.items[0]).split()
            )
            assert kind.__name__ == "Flow" or decoded == whole.items[0]


def nop():
    return Packet([Alu("NOP", 0)])


def test_four_locks_take_an_extension():
    traits = find_target("cypress").vliw
    text = "ALU KC0:CB1[0-15] KC2:CB3+IDX1[32-63] KC3:CB15[4064-4095]+LOOP"
    clause = parse_item(text, traits.encoding)
    clause.packets = [nop()]
    code = encode(Program([clause]), traits).code
    assert len(code) == 24
    assert struct.unpack("<Q", code[:8])[0] >> 58 & 15 == 0xC
    assert one_line(format_item(decode(code, traits).program.items[0])) == text
    with pytest.raises(InputError, match="this chip has 2 constant-cache locks"):
        encode(Program([clause]), find_target("rv770").vliw)


def served(slots, swizzles):
    """The manual's rule, written out plainly."""
    ports = {}
    for slot, (sources, swizzle) in enumerate(zip(slots, swizzles, strict=True)):
        orders = "210 122 212 221" if slot == 4 else "012 021 120 102 201 210"
        constants = sum(source.kind is Kind.INLINE for source in sources) * (slot == 4)
        for position, source in enumerate(sources):
            cycle = int(orders.split()[swizzle][position])
            if constants > 2 or (source.kind is not Kind.INLINE and cycle < constants):
                return False
            is_square = slot < 4 and position == 1 and source == sources[0]
            if source.kind is not Kind.GPR or is_square:
                continue
            if ports.setdefault((cycle, source.channel), source.number) != source.number:
                return False
    return True


def test_swizzles_are_found_exactly_when_there_are_any():
    chance, traits, outcomes = random.Random(1), find_target("cypress").vliw, set()

    def source():
        gpr = Source(Kind.GPR, chance.randrange(4), chance.randrange(3))
        return chance.choice([gpr] * 5 + [constant(0), Source(Kind.PV)])

    for _ in range(60):
        slots = [[source() for _ in range(chance.randint(1, 3))] for _ in range(5)]
        found = find_swizzles(traits, slots)
        every = itertools.product(*[range(6)] * 4, range(4))
        assert served(slots, found) if found else not any(served(slots, it) for it in every)
        outcomes.add(found is None)
    assert outcomes == {True, False}


def test_constant_ports():
    def fits(chip, *places):
        slots = [[Source(Kind.KCACHE, *place)] for place in places]
        return find_swizzles(find_target(chip).vliw, slots) is not None

    assert fits("rv770", (0, 0), (0, 1), (5, 2), (5, 3))
    assert not fits("rv770", (0, 0), (0, 2), (5, 2))
    assert fits("r600", (0, 0), (1, 2), (2, 2), (3, 0))
    assert not fits("r600", (0, 0), (0, 1), (0, 2), (0, 3), (1, 0))


def test_occupancy():
    """Waves share 248 of the 256 registers."""
    cypress = find_target("HD 5870")
    for gprs, waves in ((10, 24), (16, 15), (31, 8), (32, 7), (62, 4), (63, 3), (124, 2)):
        assert occupancy(cypress, gprs) == (waves, "vgprs")
    assert [gpr_limit(cypress, waves) for waves in (1, 4, 8)] == [124, 62, 31]
    assert occupancy(cypress, 4, 16384, workgroup_lanes=256) == (8, "lds")
    assert occupancy(cypress, 4, workgroup_lanes=64) == (8, "workgroup")
    assert occupancy(cypress, 4, stack_entries=128) == (4, "stack")


def test_help():
    assert describe("SETGT_DX10") == "All ones if greater, and else 0."
    assert describe("LDS_ADD_RET").startswith("An atomic on shared memory, whose old value")
