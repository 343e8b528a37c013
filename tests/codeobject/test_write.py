import subprocess

import pytest

from lanewise.codeobject.assembler import parse_program
from lanewise.codeobject.disassemble import disassemble
from lanewise.codeobject.layout import assemble
from lanewise.codeobject.listing import format_program
from lanewise.codeobject.program import Kernel, Program
from lanewise.codeobject.read import read_code_object
from lanewise.codeobject.write import write_code_object
from lanewise.errors import Location
from lanewise.interface import Interface
from lanewise.isa.decode import decode
from lanewise.isa.instruction import Label
from lanewise.isa.targets import GCN_TARGETS, TARGETS
from tests.codeobject.programs import code, sample
from tests.support import llvm_mc
from tests.support.oracles import program as oracle

FAMILIES = ["gfx600", "gfx700", "gfx802", "gfx906", "gfx1010", "gfx1030", "gfx1100", "gfx1200"]


def descriptors(binary):
    """Each kernel descriptor, without the distance to its code."""
    loaded = read_code_object(binary, "test")
    whole = (loaded.image[kernel.descriptor :][:64] for kernel in loaded.kernels)
    return [descriptor[:16] + descriptor[24:] for descriptor in whole]


@pytest.mark.parametrize(
    ("chip", "wave"), [*((chip, None) for chip in GCN_TARGETS), ("gfx1030", 64)]
)
def test_llvm_makes_the_same_code_and_descriptors_of_the_listing(chip, wave):
    program = sample(chip, wave)
    binary, listing = write_code_object(program), format_program(program, locations=True)
    theirs = llvm_mc.assemble(listing, chip, program.wave_size)
    assert llvm_mc.section(binary, ".text") == llvm_mc.section(theirs, ".text")
    if chip in FAMILIES:
        assert descriptors(binary) == descriptors(theirs)
        assert read_code_object(theirs, "test").kernels[0].kernel.interface == (
            program.kernels[0].interface
        )
    assert binary[48] == theirs[48], "the ELF machine"


@pytest.mark.parametrize("chip", ["gfx906", "gfx1030"])
def test_llvms_tools_read_it_without_complaint(chip, tmp_path):
    path = tmp_path / "test.hsaco"
    path.write_bytes(write_code_object(sample(chip)))
    dumps = [
        subprocess.run([oracle(tool), *options, path], capture_output=True, errors="replace")
        for tool, *options in (["llvm-readelf-22", "--all"], ["llvm-objdump-22", "-d"])
    ]
    assert [(dump.returncode, dump.stderr) for dump in dumps] == [(0, ""), (0, "")]
    assert ".symbol:         main.kd" in dumps[0].stdout and "Invalid" not in dumps[0].stdout
    assert (
        "v_add_f32_e32 v1, 0x3e99999a, v0" in dumps[1].stdout and "unknown" not in dumps[1].stdout
    )


@pytest.mark.parametrize("chip", FAMILIES)
def test_reading_gives_back_the_kernels_and_lines(chip):
    program = sample(chip)
    loaded = read_code_object(write_code_object(program), "test")
    assert [entry.kernel for entry in loaded.kernels] == program.kernels
    assert all(entry.entry % 256 == 0 for entry in loaded.kernels)
    places = [loaded.location(loaded.kernels[0].entry + offset) for offset in (16, 20, 28)]
    assert places == [None, Location('dir/a "b".hlsl', 12, 3), None]


@pytest.mark.parametrize("chip", FAMILIES)
def test_the_listing_and_the_disassembly_assemble_back(chip):
    program = sample(chip)
    binary = write_code_object(program)
    listing = format_program(program, locations=True, encodings=True)
    assert write_code_object(parse_program(listing, "test.s")) == binary
    result = disassemble(read_code_object(binary, "test"))
    assert (result.warnings, result.unknown_words) == ([], 0)
    again = parse_program(format_program(result.program), "test.s")
    assert assemble(again).text == assemble(program).text
    assert again.kernels == program.kernels


def test_comments_stay_comments():
    program = sample()
    listing = format_program(program, before=lambda _: ["a\ns_trap 1"], beside=lambda _: "b\r/* c")
    assert "; a s_trap 1" in listing and "; b /* c" in listing
    llvm_mc.assert_assembles(listing, write_code_object(program), "gfx1030", 32)
    assert assemble(parse_program(listing, "test.s")).text == assemble(program).text


def kernel_of(chip, items):
    return Program(TARGETS[chip], [Label("k"), *items], [Kernel("k", Interface("k"), 32)])


@pytest.mark.parametrize(("chip", "offset"), [("gfx1010", 0x40), ("gfx1030", 0x3F)])
def test_gfx1010_never_branches_by_0x3f(chip, offset):
    text = "s_cbranch_scc0 .Lend\n" + "v_nop\n" * 0x3F + ".Lend:\ns_endpgm"
    program = kernel_of(chip, code(text, TARGETS[chip], 32))
    assert assemble(program).text[0] == offset
    llvm_mc.assert_assembles(format_program(program), write_code_object(program), chip, 32)


def test_far_branches_arrive_by_way_of_islands():
    target = TARGETS["gfx1030"]
    filler = code("v_fma_f32 v0, 0x1234, v1, v2", target, 32) * 12000
    first, last = code("s_cbranch_scc0 .Lend\ns_cbranch_scc1 k", target, 32)
    program = kernel_of("gfx1030", [first, *filler, Label(".Lend"), last])
    assembly = assemble(program)

    def follow(offset):
        hops = 0
        while (
            branch := decode(assembly.text, offset, target, 32)[0]
        ).name == "s_branch" or not hops:
            offset += 4 + 4 * ((branch.uses[0].bits ^ 0x8000) - 0x8000)
            hops += 1
        return offset, hops

    end = assembly.functions["k"].size - 4
    assert [follow(0), follow(end)] == [(end, 2), (0, 2)]
    for before, placed in zip(assembly.items, assembly.items[1:], strict=False):
        if getattr(placed.item, "name", "") == "s_branch" and before.item is filler[0]:
            assert decode(assembly.text, follow(placed.offset)[0], target, 32)[0] == filler[0]
