"""Finding a source's language and entry points, and what a user is told when that fails."""

import os
import signal
import sys

import pytest

from lanewise import InputError, ToolError, UnsupportedError, frontend
from lanewise.frontend import EntryPoint, SourceOptions
from lanewise.frontend.drivers import process
from lanewise.frontend.drivers.slang import WORKER
from lanewise.frontend.languages import detect_language
from lanewise.frontend.source import Source, decode
from lanewise.ir.text import format_module

HLSL = "RWBuffer<uint> data;\n[numthreads(4, 1, 1)] void main() { data[0] = 1; }\n"
GLSL = "#version 450\nlayout(local_size_x = 4) in;\nvoid main() {}\n"
TWO_KERNELS = HLSL + "[numthreads(8, 1, 1)] void other() { data[0] = 2; }\n"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def lines_in(module):
    locations = (inst.location for f in module.functions for inst in f.instructions())
    return {location[:2] for location in locations if location}


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_decoded_as_it_was_saved(encoding):
    assert decode("// café\r\nx\ry\n".encode(encoding)) == "// café\nx\ny\n"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (HLSL, "hlsl"),
        ("// Not [numthreads(1, 1, 1)].\n" + GLSL, "glsl"),
        ("import maths;\n" + HLSL, "slang"),
        ("kernel void fill(global int *p) {}", "opencl"),
        ("define void @f() {\n ret void\n}", "llvm"),
        ("lanewise-ir 1\n", "ir"),
    ],
)
def test_the_language_is_recognised_in_text(text, language):
    assert detect_language(Source.of(text)) == language


def test_magic_numbers_come_before_extensions_and_those_before_text(tmp_path):
    assert detect_language(Source.of(write(tmp_path / "only_a_stage.comp", HLSL))) == "hlsl"
    assert detect_language(Source.of(write(tmp_path / "A.HLSL", GLSL))) == "hlsl"
    assert detect_language(Source.of(write(tmp_path / "a.hlsl", "\x07\x23\x02\x03"))) == "spirv"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ma in é.HLSL", '#include "..\\Shared\\SIZE.h"\n[numthreads(SIZE, 1, 1)] void main() {\n'),
        ("ma in é.Comp", '#version 450\n#include "..\\Shared\\SIZE.h"\nvoid main() {\n'),
    ],
)
def test_includes_are_found_as_windows_finds_them(tmp_path, name, text):
    glsl = name.endswith("Comp")
    data = "layout(local_size_x = SIZE) in; shared uint n;" if glsl else "RWBuffer<uint> n;"
    function = f"void set() {{ n{'' if glsl else '[0]'} = 1; }}"
    header = f"#include <far.h>\r\n#define SIZE (BASE * SCALE)\r\n{data}\r\n{function}"
    header_path = write(tmp_path / "shared" / "size.h", header, "utf-16")
    write(tmp_path / "far" / "far.h", "// © \n#define BASE 3", "cp1252")
    path = write(tmp_path / "src" / name, text + "set(); }", "utf-8-sig")
    options = SourceOptions(defines={"SCALE": 5}, include_dirs=[tmp_path / "far"])
    module = frontend.translate(path, options)
    assert module.interface.workgroup_size == (15, 1, 1)
    assert {(str(header_path), 4), (str(path), 4 if glsl else 3)} <= lines_in(module)


def test_one_compilation_serves_every_entry_point():
    opened = frontend.open_source(TWO_KERNELS)
    assert opened.entry_points() == [EntryPoint("main"), EntryPoint("other")]
    sizes = [opened.translate(entry).interface.workgroup_size for entry in opened.entry_points()]
    assert sizes == [(4, 1, 1), (8, 1, 1)]
    assert frontend.translate(TWO_KERNELS, SourceOptions(entry="other")).interface.entry == "other"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TWO_KERNELS, {}, "several entry points; choose one of main, other"),
        (TWO_KERNELS, {"entry": "third"}, "no entry point 'third'; it has main, other"),
        (HLSL, {"stage": "raster"}, "unknown stage 'raster'"),
        (HLSL, {"language": "cobol"}, "unknown language 'cobol'"),
        (HLSL, {"hlsl_compiler": "fxc"}, "unknown HLSL compiler 'fxc'"),
        (HLSL, {"specialization": {7: 1}}, "no specialization constant 7"),
        ("void main() {}", {"language": "hlsl"}, r"no entry point: none has \[numthreads\]"),
        ("hello", {}, "cannot tell the language"),
        (" \n", {}, "empty"),
        (HLSL.replace("= 1", "= missing"), {}, "<source>:2:47: undefined identifier 'missing'"),
        ('#include "gone.h"\n' + HLSL, {}, "<source>:1:.*gone.h"),
        (GLSL.replace("{}", "{ missing++; }"), {}, "<source>:3: 'missing' : undeclared"),
        (GLSL + '#include "gone.h"', {}, "<source>:4: cannot find the include file 'gone.h'"),
        (HLSL.replace("void", "[WaveSize(64)] void"), {}, "but the wave size is 32"),
        (HLSL.replace("4, 1", "64, 32"), {}, "64x32x1"),
    ],
)
def test_bad_input_gets_one_clear_message(text, options, message):
    with pytest.raises(InputError, match=message) as raised:
        frontend.translate(text, SourceOptions(**options))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "stage"),
    [
        ("[maxvertexcount(3)] void main(point float4 p[1] : SV_Position) {}", "geometry"),
        ('[shader("mesh")] [numthreads(1, 1, 1)] void main() {}', "mesh"),
        (
            "#version 450\nvoid main() { gl_Position = gl_TessCoord.xyzz; }",
            "tessellation evaluation",
        ),
    ],
)
def test_other_stages_are_refused_by_name(text, stage):
    with pytest.raises(UnsupportedError, match=f"is a {stage} shader"):
        frontend.translate(text)


def test_a_fault_in_another_stage_does_not_cost_the_kernel():
    text = HLSL + '[shader("pixel")] float4 shade(float s : SV_PointSize) : SV_Target { return s; }'
    assert frontend.entry_points(text) == [EntryPoint("main"), EntryPoint("shade", "fragment")]
    assert frontend.translate(text, SourceOptions(stage="cs")).interface.entry == "main"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.hlsl: cannot be read"):
        frontend.translate(tmp_path / "gone.hlsl")


def test_ir_text_reads_back():
    text = format_module(frontend.translate(HLSL), locations=False)
    assert format_module(frontend.translate(text), locations=False) == text


def test_a_hang_in_slang_is_reported_and_the_next_source_compiles(monkeypatch):
    frontend.translate(HLSL)
    os.kill(WORKER.child.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(ToolError, match="Slang did not finish"):
        patch.setattr(process, "TIMEOUT_SECONDS", 0.05)
        frontend.translate(HLSL)
    assert frontend.translate(HLSL).interface.entry == "main"


def test_a_crash_of_a_tool_is_reported():
    with pytest.raises(ToolError, match="crashed"):
        process.run_tool([sys.executable, "-S", "-c", "import os; os.kill(os.getpid(), 9)"])


def test_dxc_is_run_on_request(tmp_path, monkeypatch):
    """No package has dxc, so a script stands in for it."""
    options = SourceOptions(hlsl_compiler="dxc")
    (tmp_path / "good.spv").write_bytes(frontend.open_source(HLSL).unit.kernels.spirv.code)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match="not on the PATH"):
        frontend.translate(HLSL, options)
    write(tmp_path / "dxc", f"#!/bin/sh\n/bin/cp '{tmp_path}/good.spv' out.spv").chmod(0o755)
    assert frontend.translate(HLSL, options).interface.workgroup_size == (4, 1, 1)
    write(
        tmp_path / "dxc", "#!/bin/sh\nfor f in *.hlsl; do echo $f:2:5: error: no >&2; done; exit 1"
    )
    with pytest.raises(InputError, match="<source>:2:5: no"):
        frontend.translate(HLSL, options)
