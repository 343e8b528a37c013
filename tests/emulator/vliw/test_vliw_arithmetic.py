"""ALU instructions against NumPy and against values worked out from AMD's manuals."""

import math

import numpy as np
import pytest

from lanewise.emulator.vliw.joint import JOINT
from lanewise.emulator.vliw.semantics import OPERATIONS
from lanewise.isa.targets import find_target
from lanewise.isa.vliw.opcodes import Unit, alu_opcodes
from tests.support.vliw import rows, run, shader_of

INF, NAN, MAX, TINY = math.inf, math.nan, float(np.finfo(np.float32).max), 1e-40
OPCODES = alu_opcodes(find_target("cypress").vliw)


def bits(value):
    if isinstance(value, float):
        return int(np.float32(value).view(np.uint32))
    return value % 2**32


def single(name, result="R2.x", modifiers=""):
    opcode = OPCODES[name.split("*")[0].split("/")[0]]
    slot = "t" if opcode.unit is Unit.TRANS else result[-1]
    sources = "".join(f", R2.{channel}" for channel in "xyz"[: opcode.sources])
    return f"{slot}: {name} {result}{sources} {modifiers}"


@pytest.mark.parametrize(
    ("name", "sources", "expected"),
    [
        ("MUL", (0.0, INF), 0.0),
        ("MUL", (-0.0, NAN), 0.0),
        ("MUL_IEEE", (0.0, INF), NAN),
        ("MUL_IEEE", (1e-20, -1e-20), -0.0),
        ("MUL_IEEE", (TINY, 1e30), 0.0),
        ("MUL_IEEE*4", (3.0, 0.5), 6.0),
        ("MULADD", (0.0, NAN, 2.0), 2.0),
        ("MULADD_IEEE", (1 + 2.0**-12, 1 + 2.0**-12, -1.0), 2.0**-11),
        ("FMA", (1 + 2.0**-12, 1 + 2.0**-12, -1.0), 2.0**-11 + 2.0**-24),
        ("MULADD_D2", (3.0, 3.0, 1.0), 5.0),
        ("MAX", (1.0, NAN), NAN),
        ("MAX_DX10", (1.0, NAN), 1.0),
        ("MIN", (NAN, 1.0), 1.0),
        ("MOV", (TINY,), TINY),
        ("MOV*2", (TINY,), 0.0),
        ("SETGT", (2.0, 1.0), 1.0),
        ("SETNE_DX10", (NAN, NAN), -1),
        ("SETE_DX10", (TINY, 0.0), -1),
        ("SETGT_UINT", (-1, 1), -1),
        ("SETGT_INT", (-1, 1), 0),
        ("CNDE", (NAN, 1, 2), 2),
        ("CNDGE", (-0.0, 1, 2), 1),
        ("CNDGT_INT", (-5, 1, 2), 2),
        ("PRED_SETE", (1.0, 1.0), 0.0),
        ("PRED_SETE_PUSH", (2.0, 0.0), 3.0),
        ("PRED_SET_INV", (0.0,), 1.0),
        ("PRED_SET_POP", (3.0, 1.0), 2.0),
        ("FRACT", (-0.25,), 0.75),
        ("RNDNE", (2.5,), 2.0),
        ("RECIP_IEEE", (-0.0,), -INF),
        ("RECIP_CLAMPED", (-0.0,), -MAX),
        ("RECIP_FF", (0.0,), 0.0),
        ("RECIPSQRT_CLAMPED", (0.0,), MAX),
        ("LOG_CLAMPED", (0.0,), -MAX),
        ("LOG_IEEE", (8.0,), 3.0),
        ("SIN", (0.25,), 1.0),
        ("COS", (0.5,), -1.0),
        ("MUL_LIT", (2.0, 3.0, -1.0), -MAX),
        ("FLT_TO_INT", (-2.9,), -2),
        ("FLT_TO_INT", (1e20,), 2**31 - 1),
        ("FLT_TO_UINT", (NAN,), 0),
        ("FLT_TO_INT_FLOOR", (-2.1,), -3),
        ("FLT32_TO_FLT16", (1 + 1.9 * 2**-10,), 0x3C01),
        ("FLT16_TO_FLT32", (0xFFFF0001,), 2.0**-24),
        ("UINT_TO_FLT", (-1,), 2.0**32),
        ("UBYTE2_FLT", (0x01020304,), 2.0),
        ("LSHL_INT", (1, 33), 2),
        ("ASHR_INT", (-8, 2), -2),
        ("MULHI_INT", (-1, 5), -1),
        ("MULHI_UINT", (-1, 5), 4),
        ("MUL_UINT24", (0x1000003, 2), 6),
        ("RECIP_UINT", (3,), 0x55555555),
        ("ADDC_UINT", (-1, 1), 1),
        ("SUBB_UINT", (1, 2), 1),
        ("BFE_INT", (0xF0, 4, 4), -1),
        ("BFE_UINT", (-1, 28, 8), 15),
        ("BFI_INT", (0xFF, 0x1234, 0xABCD), 0xAB34),
        ("BIT_ALIGN_INT", (1, 0x10, 4), 0x10000001),
        ("FFBH_UINT", (0,), -1),
        ("FFBL_INT", (8,), 3),
        ("BFREV_INT", (1,), 1 << 31),
    ],
)
def test_one_slot(name, sources, expected):
    result = run(f"ALU; {single(name)}", rows(*map(bits, sources)))[0, :1]
    assert (
        np.isnan(result.view(np.float32)[0])
        if expected != expected
        else result[0] == bits(expected)
    )


def test_modifiers():
    text = "ALU; x: ADD R2.x, -|R2.x|, 0.5 | y: MOV R2.y, R2.y clamp | z: MUL/2 R2.z, R2.z, -1.0"
    data = rows([2, -2, 0], [NAN, 3, 0.25], 3, dtype=np.float32)
    result = run(text, data).view(np.float32)
    assert result[:3].tolist() == [[-1.5, -1.5, 0.5], [0, 1, 0.25], [-1.5] * 3]


def test_slots_read_before_any_writes_and_results_are_forwarded():
    text = """ALU; x: MOV R2.x, R2.y | y: MOV R2.y, R2.x | t: INT_TO_FLT R4.x, 3;
        z: ADD_INT R2.z, PV.x, PV.x | w: MOV R2.w, PS"""
    assert run(text, rows(1, 2))[:, 0].tolist() == [2, 1, 4, bits(3.0)]


def test_dot4_and_chained_slots():
    data = rows([1, 0], [2, 0], [3, 0], [4, 0], dtype=np.float32)
    dot = " | ".join(
        f"{c}: DOT4 R2.{c}, R2.{c}, {n}.0" for c, n in zip("xyzw", "1235", strict=True)
    )
    assert run(f"ALU; {dot}", data).view(np.float32)[:, 0].tolist() == [34] * 4
    chain = (
        "x: DOT_IEEE R2.x, R2.x, 2.0 | y: DOT_IEEE ____, R2.y, 3.0 | z: MUL_IEEE ____, R2.z, R2.z"
    )
    assert run(f"ALU; {chain}", data).view(np.float32)[0, 0] == 17


def test_cube_gives_t_s_twice_the_major_axis_and_the_face():
    slots = zip("xyzw", "zzxy", "yxzz", strict=True)
    text = "ALU;" + " | ".join(f"{c}: CUBE R2.{c}, R2.{a}, R2.{b}" for c, a, b in slots)
    result = run(text, rows([4, 1, 1], [1, -4, 2], [2, 2, -4], dtype=np.float32))
    assert result.view(np.float32).T.tolist() == [[-1, -2, 8, 0], [-2, 1, -8, 3], [-2, -1, -8, 5]]


@pytest.mark.parametrize("target", ["cypress", "cayman"])
def test_doubles_come_high_word_first_and_leave_low_word_first(target):
    a, b = np.random.default_rng(0).normal(size=(2, 64)) * [[1], [1e-3]]
    a[0] = 5e-324
    data = np.stack([a, b], 1).view(np.uint32)

    def result(text):
        return run(f"ALU; {text}", data, target=target).T.copy().view(np.float64)[:, 0]

    assert (result("x: ADD_64 R2.x, R2.y, -R2.w | y: ADD_64 R2.y, R2.x, R2.z") == a - b).all()
    high = [
        f"{c}: MUL_64 {to}, R2.y, R2.w"
        for c, to in zip("xyz", ("R2.x", "R2.y", "____"), strict=True)
    ]
    assert (result(" | ".join([*high, "w: MUL_64 ____, R2.x, R2.z"])) == a * b).all()
    narrowed = "x: FLT64_TO_FLT32 ____, R2.w | y: FLT64_TO_FLT32 ____, R2.z;"
    widened = "x: FLT32_TO_FLT64 R2.x, PV.x | y: FLT32_TO_FLT64 R2.y, 0"
    assert (result(narrowed + widened) == b.astype(np.float32)).all()


def test_cayman_repeats_a_multiply_over_its_slots():
    text = "ALU;" + " | ".join(
        f"{c}: MULLO_INT {'R2.w' if c == 'w' else '____'}, R2.x, R2.y" for c in "xyzw"
    )
    assert run(text, rows(7, bits(-3)), target="cayman")[3, 0] == bits(-21)


def test_every_instruction_has_a_meaning_or_is_known_to_have_none():
    names = {
        n
        for chip in ("r600", "rv770", "cypress", "cayman")
        for n in alu_opcodes(find_target(chip).vliw)
    }
    elsewhere = ("LDS_", "INTERP_", "SET_CF_IDX", "NOP", "GROUP_BARRIER")
    missing = {n for n in names - OPERATIONS.keys() - JOINT.keys() if not n.startswith(elsewhere)}
    assert missing == {
        *("GROUP_SEQ_BEGIN", "GROUP_SEQ_END", "SET_MODE", "SET_LDS_SIZE"),
        *("STORE_FLAGS", "LOAD_STORE_FLAGS"),
    }


def test_both_executors_agree_on_every_instruction():
    """Each result is mixed into R4.x, with any NaN made the same."""
    special = [0.0, -0.0, 1.0, -1.0, 0.5, INF, -INF, NAN, TINY, MAX, 2.0**31, 1e-30]
    random = np.random.default_rng(1)
    pool = [*map(bits, special), *range(34), *map(bits, random.normal(size=30).tolist())]
    data = random.choice(np.array([*pool, *random.integers(2**32, size=30)], np.uint32), (256, 4))
    mix = "t: MULLO_INT R4.x, R4.x, 31; x: ADD_INT R4.x, R4.x, R5.x;"
    same_nan = "y: SETE_DX10 ____, R5.x, R5.x; x: AND_INT R5.x, R5.x, PV.y;"
    text = "ALU; x: MOV R4.x, 0;"
    for name in sorted(OPCODES.keys() & OPERATIONS.keys() - {"MOVA_INT"}):
        text += f"ALU; {single(name, 'R5.x')}; {same_nan * (OPERATIONS[name].result == 'f')} {mix}"
    shader = shader_of(text + "ALU; x: MOV R2.x, R4.x")
    results = {executor: data.copy() for executor in ("numpy", "native")}
    for executor, result in results.items():
        shader.run({"data": result}, local=256, executor=executor)
    assert (results["numpy"] == results["native"]).all()
    assert len(set(results["numpy"][:, 0])) > 250
