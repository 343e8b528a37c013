import pytest

from lanewise.isa.help import describe
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.targets import TARGETS


def test_every_instruction_is_described():
    chips = ("gfx600", "gfx700", "gfx900", "gfx803", "gfx1012", "gfx1030", "gfx1150", "gfx1200")
    names = {name for chip in chips for name in opcode_table(TARGETS[chip])}
    assert sorted(name for name in names if not describe(name)) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v_lshlrev_b32", "In each lane, shifts b left by a (32-bit)."),
        ("v_cvt_f32_u32", "In each lane, converts (32-bit float from 32-bit unsigned)."),
        (
            "v_cmpx_nlt_f16",
            "Keeps active only the lanes where it is false that a < b (16-bit float).",
        ),
        ("s_andn2_saveexec_b64", "Saves EXEC, then with it as b sets it to a & ~b (64-bit)."),
        (
            "global_atomic_umin_x2",
            "In global memory, atomically takes the unsigned minimum, on 64 bits.",
        ),
        ("image_sample_c_lz", "Samples an image, with a depth comparison and level 0."),
        ("v_bogus_f32", ""),
    ],
)
def test_descriptions_are_built_from_the_parts_of_a_name(name, text):
    assert describe(name) == text
