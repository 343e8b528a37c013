import pytest

from lanewise.codeobject.assembler import parse_program
from lanewise.codeobject.layout import assemble
from lanewise.errors import InputError, Location
from lanewise.isa.targets import TARGETS
from tests.support import llvm_mc

KERNEL = """
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
  {}
.end_amdhsa_kernel
"""


def test_hand_written_code_means_what_it_does_to_llvm():
    text = """
        /* A comment
           of two lines. */
        start: s_mov_b32 s0, 4  // One more.
        .p2align 4
        loop:  s_sub_u32 s0, s0, 1  ; And another.
               s_cbranch_scc0 loop
               s_branch "the end"
               .long 0xdeadbeef
        "the end": s_endpgm
        .type text,@object
        text: .asciz "a;b\\n\\001"
              .short -2
              .fill 2, 4, 7
    """
    theirs = llvm_mc.section(llvm_mc.assemble(text, "gfx900", 64), ".text")
    assert assemble(parse_program(text, "a.s", TARGETS["gfx900"])).text == theirs


def test_a_plain_label_does_not_end_the_kernel():
    program = parse_program("k: s_nop 0\nloop: s_branch loop" + KERNEL.format(""), "a.s")
    assert assemble(program).functions == {"k": (0, 8)}
    assert program.code[-1].location == Location("a.s", 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s_nop 0\n\nv_mov_b32 v0, v999", "a.s:3: v_mov_b32: operand 2 (v999) goes beyond v255"),
        ("/*\n*/ s_branch nowhere", "a.s:2: s_branch: operand 1 (nowhere) is not defined"),
        ("a:\na:", "a.s:2: 'a' is already defined on line 1"),
        (".macro m", "a.s:1: the directive .macro is not supported"),
        (".data", "a.s:1: only .text and .rodata"),
        (".rodata\nt: .byte 1, 256", "a.s:2: .byte: operand 2 does not fit in 8 bits"),
        (".rodata\ns_nop 0", "a.s:2: an instruction cannot be among data"),
        ("s_branch t\n.rodata\nt: .long 1", "a.s:1: s_branch: operand 1 (t) is data"),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx1"', "a.s:1: unknown target 'gfx1'"),
        ("k:\n.amdhsa_kernel k", "a.s:2: .amdhsa_kernel has no .end_amdhsa_kernel"),
        ("k:\n.amdhsa_kernel k\n.end_amdhsa_kernel", "a.s:2: the kernel 'k' needs .amdhsa_next"),
        (KERNEL.format(""), "a.s:2: the kernel 'k' has no label"),
        (KERNEL.format(".amdhsa_bogus 1"), "a.s:5: .amdhsa_bogus is no kernel directive"),
        (KERNEL.format(".amdhsa_ieee_mode 2"), "a.s:5: .amdhsa_ieee_mode: operand 1 (2) must be"),
        (
            ".amdgpu_metadata\na: 1\nb: c: d\n.end_amdgpu_metadata",
            "a.s:3: the metadata is not valid",
        ),
    ],
)
def test_an_error_names_its_line(text, message):
    with pytest.raises(InputError) as caught:
        parse_program(text, "a.s")
    assert str(caught.value).startswith(message)


def test_the_file_and_the_options_must_agree():
    with pytest.raises(InputError, match="is for gfx900, not for gfx1030"):
        parse_program('.amdgcn_target "amdgcn-amd-amdhsa--gfx900"', "a.s", TARGETS["gfx1030"])
    with pytest.raises(InputError, match="is not wave64"):
        parse_program("k:" + KERNEL.format(".amdhsa_wavefront_size32 1"), "a.s", None, 64)
