"""Code objects that LLVM built, whole and damaged."""

import random
import struct
import subprocess

import msgpack
import pytest

from lanewise.codeobject.assembler import parse_program
from lanewise.codeobject.disassemble import disassemble
from lanewise.codeobject.layout import assemble
from lanewise.codeobject.listing import format_program
from lanewise.codeobject.read import read_code_object
from lanewise.codeobject.write import write_code_object
from lanewise.errors import InputError
from lanewise.interface import UNSIZED, ArrayLayout, Kind, ScalarLayout
from lanewise.isa.instruction import Distance, Label
from tests.codeobject.programs import sample
from tests.support import llvm_mc
from tests.support.oracles import program

SOURCE = """\
constant float table[4] = {1, 2, 3, 5};
__attribute__((noinline)) float triple(float x) { return 3 * x; }
kernel void k(global float3 *out, constant int *in, local int *tile, int n) {
    tile[n] = in[0];
    out[n] = triple(table[n]);
}
"""
POINTERS = """\
global int counter = 7;
global int *global where = &counter;
kernel void k() { *where += 1; }
"""


def build(source, *options):
    command = [program("clang-22"), "-x", "cl", "-O2", "-target", "amdgcn-amd-amdhsa", "-nogpulib"]
    command += ["-mcpu=gfx1030", "-c", *options, "-", "-o", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout


def link(relocatable, folder):
    (folder / "k.o").write_bytes(relocatable)
    command = [program("ld.lld-22"), "-shared", "k.o", "-o", "k.hsaco"]
    subprocess.run(command, cwd=folder, check=True)
    return (folder / "k.hsaco").read_bytes()


@pytest.fixture(scope="module")
def relocatable():
    return build(SOURCE, "-cl-kernel-arg-info", "-gline-tables-only")


def test_a_line_table_in_a_form_that_cannot_be_read_is_left_out(relocatable):
    line_strp, strx1 = b"\x01\x01\x1f", b"\x01\x01\x25"  # The form of each directory's path.
    loaded = read_code_object(relocatable.replace(line_strp, strx1), "k")
    assert len(loaded.kernels) == 1
    assert not loaded.lines


@pytest.mark.parametrize("linked", [False, True])
def test_arguments_lines_and_references(relocatable, linked, tmp_path):
    loaded = read_code_object(link(relocatable, tmp_path) if linked else relocatable, "k")
    [entry] = loaded.kernels
    bindings = entry.kernel.interface.bindings
    assert [(binding.name, binding.kind, binding.writable) for binding in bindings] == [
        ("out", Kind.POINTER, True),
        ("in", Kind.POINTER, False),
        ("tile", Kind.LOCAL_POINTER, True),
        ("n", Kind.VALUE, False),
    ]
    assert bindings[0].layout == ArrayLayout(
        ArrayLayout(ScalarLayout("float32"), 3, 4), UNSIZED, 16
    )
    places = map(loaded.location, range(entry.entry, entry.entry + entry.code_bytes, 4))
    assert {place.line for place in places if place} == {4, 5, 6}

    lifted = disassemble(loaded).program
    uses = [use for item in lifted.code if not isinstance(item, Label) for use in item.uses]
    assert {use.target for use in uses if isinstance(use, Distance)} == {"table", "triple"}
    assert lifted.data[0].contents.startswith(struct.pack("<4f", 1, 2, 3, 5))
    llvm_mc.assert_assembles(format_program(lifted), write_code_object(lifted), "gfx1030", 32)


@pytest.mark.parametrize("version", [4, 5, 6])
def test_versions_and_unnamed_arguments(version):
    loaded = read_code_object(build(SOURCE, f"-mcode-object-version={version}"), "k")
    names = [binding.name for binding in loaded.kernels[0].kernel.interface.bindings]
    assert (loaded.version, names) == (version, ["arg0", "arg1", "arg2", "arg3"])


@pytest.mark.parametrize("linked", [False, True])
def test_pointers_in_data_follow_the_base(linked, tmp_path):
    binary = build(POINTERS, "-cl-std=CL2.0")
    loaded = read_code_object(link(binary, tmp_path) if linked else binary, "k")
    addresses = {symbol.name: symbol.address for symbol in loaded.symbols}
    base = 0x7_0000_0000
    image = loaded.load(base)
    assert struct.unpack_from("<Q", image, addresses["where"]) == (base + addresses["counter"],)
    assert image[addresses["counter"]] == 7
    assert disassemble(loaded).warnings


def test_llvms_own_listing_assembles_to_its_code():
    source = "kernel void k(global float *p, int n) { for (int i = 0; i < n; i++) p[i] *= 3; }"
    ours = assemble(parse_program(build(source, "-S").decode(), "k.s"))
    assert ours.text == llvm_mc.section(build(source), ".text")


def test_an_undefined_function_is_named():
    with pytest.raises(InputError, match=r"k\.o: it uses 'missing' but does not define it"):
        read_code_object(build("void missing(void); kernel void k() { missing(); }"), "k.o")


def patched(binary, offset, byte):
    return binary[:offset] + bytes([byte]) + binary[offset + 1 :]


def test_what_is_not_a_usable_code_object_says_why():
    good = write_code_object(sample())
    newer = good.replace(msgpack.packb("format") + b"\x01", msgpack.packb("format") + b"\x02")
    for binary, message in [
        (b"", "no ELF file"),
        (b"__CLANG_OFFLOAD_BUNDLE__", "offload bundle"),
        (good[:40], "cut short"),
        (good[:-200], "damaged"),
        (patched(good, 18, 62), "not for an AMD GPU"),
        (patched(good, 7, 65), "no HSA code object"),
        (patched(good, 8, 1), "version 3 is not supported"),
        (patched(good, 48, 0x3F), "GPU that Lanewise does not know"),
        (newer, "newer Lanewise"),
    ]:
        with pytest.raises(InputError, match=f"^k.hsaco: .*{message}"):
            read_code_object(binary, "k.hsaco")


def test_random_damage_is_reported_or_harmless():
    rng, good, refused = random.Random(0), write_code_object(sample()), 0
    for _ in range(40):
        binary = good
        for _ in range(3):
            binary = patched(binary, rng.randrange(len(good)), rng.randrange(256))
        try:
            format_program(disassemble(read_code_object(binary, "k")).program)
        except InputError:
            refused += 1
    assert 0 < refused < 40
