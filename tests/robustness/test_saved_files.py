"""Files as editors, shells and version control leave them."""

import codecs
import struct
from pathlib import Path

import numpy as np
import pytest

from lanewise.frontend.drivers.glslang import compile_glsl
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source

HEADER = "// “Échelle”\n#define SCALE \\\n  3.0f\n"
SOURCES = {
    "comp": "#version 450\n{}layout(binding = 0) buffer B {{ float b; }};\n"
    "void main() {{ b *= SCALE; }}\n",
    "hlsl": "{}RWStructuredBuffer<float> b;\n"
    "[numthreads(1, 1, 1)] void main() {{ b[0] *= SCALE; }}",
    "cl": "{}kernel void k(global float *b) {{ *b *= SCALE; }}\n",
    "br": "{}kernel void k(float a<>, out float b<>) {{ b = a * SCALE; }}\n",
}
SAVED = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Visual Studio": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "ANSI": lambda text: text.encode("cp1252"),
    "dumped": lambda text: text.encode() + b"\0",
}
GLSL = SOURCES["comp"].format(HEADER)


def save(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


@pytest.mark.parametrize("extension", SOURCES)
def test_a_source_and_its_include_compile_however_they_were_saved(command, extension):
    save(f"clean.{extension}", SOURCES[extension].format(HEADER).encode())
    clean = command(f"compile clean.{extension}")
    assert "0x40400000" in clean.out
    save("Inc/Scale.br", b"#define SCALE 5.0f\n")  # Not the one beside the source.
    for editor, encode in SAVED.items():
        include = "Inc/Scale.br" if editor == "Visual Studio" else r"inc\SCALE.br"
        path = f"Données {editor}/à b.{extension.upper()}"
        save(f"Données {editor}/Inc/Scale.br", encode(HEADER))
        save(path, encode(SOURCES[extension].format(f'#include "{include}" // é\n')))
        assert command(f"compile '{path}'") == clean, editor


def test_opencl_that_had_to_be_copied_keeps_its_names_and_lines(command):
    save("é/inc/f.h", "\nfloat f(float x) { return x * N; }".encode("utf-16"))
    save("é/k.cl", b'#include "INC\\f.h"\nkernel void k(global float *b) { *b = f(*b); }')
    assert command("compile é/k.cl").err.startswith("é/inc/f.h:2:31: error: use of undeclared")
    assert "return x * N" in command("compile é/k.cl -DN=3 --source").out


@pytest.mark.parametrize(
    ("extension", "write", "read"),
    [
        ("lwir", "compile --emit ir", "compile"),
        ("il", "compile --emit amdil", "compile"),
        ("s", "compile", "asm --raw"),
    ],
)
def test_what_lanewise_wrote_reads_back_after_an_editor_saved_it(command, extension, write, read):
    save("a.comp", GLSL.encode())
    text, results = command(f"{write} a.comp").out + "; é\n", set()
    for encode in (str.encode, *SAVED.values()):
        save(f"a.{extension.upper()}", encode(text))
        assert command(f"{read} a.{extension.upper()} -o out").status == 0
        results.add(Path("out").read_bytes())
    assert len(results) == 1


def test_spirv_of_either_byte_order_compiles_and_a_mangled_one_is_explained(command):
    code = compile_glsl(Source.of(GLSL), SourceOptions())
    save("little.spv", code)
    save("BIG.SPV", np.frombuffer(code, "<u4").byteswap().tobytes())
    assert "0x40400000" in command("compile BIG.SPV").out == command("compile little.spv").out
    for data, cause in [
        ((code + struct.pack("<2I", 0x20000, 10)).replace(b"\n", b"\r\n"), "have become CRLF"),
        (code.decode("latin-1").encode("utf-16"), "saved as UTF-16"),
        (b"; SPIR-V\n; Version: 1.0\nOpCapability Shader\n", "spirv-as"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 5\n", "git lfs pull"),
    ]:
        save("mangled.spv", data)
        assert cause in command("compile mangled.spv").err


def test_an_array_file_may_have_either_byte_order_and_either_layout(command):
    save("a.comp", GLSL.encode())
    np.save("in.npy", np.asfortranarray([[2, 4], [6, 8]], ">f4"))
    assert command("run a.comp --bind b=in.npy --save b=OUT.NPY").status == 0
    assert np.load("OUT.NPY").tolist() == [[6, 4], [6, 8]]
