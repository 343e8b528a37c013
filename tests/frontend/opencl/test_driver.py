"""What clang is asked to do, what the user is told, and what a kernel's interface says."""

import numpy as np
import pytest

from lanewise.errors import InputError, ToolError, UnsupportedError
from lanewise.frontend.drivers import clang
from lanewise.interface import UNSIZED, ArrayLayout, Kind, Sampler, ScalarLayout
from lanewise.ir import flags, ops
from lanewise.ir.nodes import LoopHint
from tests.support import oracles
from tests.support.opencl import run, translate


def instructions(module, op):
    return [inst for it in module.functions for inst in it.instructions() if inst.op is op]


def test_interface():
    module = translate("""
        constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT
            | CLK_FILTER_LINEAR;
        float fetch(read_only image2d_t image) {
            return read_imagef(image, smooth, (float2)0).x + get_image_channel_order(image);
        }
        kernel __attribute__((reqd_work_group_size(8, 4, 1)))
        void k(uchar small, global float3 *restrict out, const global uint *in, local int *tile,
               read_only image2d_t picture) { out[0] = fetch(picture); }""")
    small, out, source, tile, picture, sampler, order = module.interface.bindings
    assert module.interface.workgroup_size == (8, 4, 1)
    assert (small.size, small.layout) == (1, ScalarLayout("uint8"))
    assert (out.offset, out.writable, out.restrict) == (8, True, True)
    assert out.layout == ArrayLayout(ArrayLayout(ScalarLayout("float32"), 3, 4), UNSIZED, 16)
    assert (source.name, source.writable, source.restrict) == ("in", False, False)
    assert (tile.kind, picture.kind) == (Kind.LOCAL_POINTER, Kind.IMAGE)
    assert sampler.preset == Sampler("linear", "repeat", "nearest", normalized=True)
    assert order.name == "picture.channel_order"


def test_promises_and_lines_are_kept(tmp_path):
    path = tmp_path / "loop.cl"
    path.write_text("""kernel void k(global float *p, int n) {
        #pragma unroll 4
        for (int i = 0; i < n; i++)
            p[i] = p[i] / p[0];
        while (n--) p[0]++;
        }""")
    module = translate(path)
    (division,) = instructions(module, ops.FDIV)
    assert (division.location[:2], division.flags) == ((str(path), 4), flags.FEW_ULP)
    hints = [block.loop_hint for it in module.functions for block in it.blocks if block.loop_hint]
    assert hints == [LoopHint(4)]
    assert any(inst.flags == flags.NO_SIGNED_WRAP for inst in instructions(module, ops.IADD))
    assert not module.flush_denormals

    relaxed = translate(path, opencl_flags=("-cl-fast-relaxed-math -cl-denorms-are-zero",))
    assert instructions(relaxed, ops.FDIV)[0].flags == flags.FAST_MATH
    assert relaxed.flush_denormals


def test_defines_and_includes(tmp_path):
    (tmp_path / "scale.h").write_text("inline int scale(int x) { return x * FACTOR + EXTRA; }")
    source = '#include "scale.h"\nkernel void k(global int *p) { p[0] = scale(p[0]); }'
    options = {"defines": {"FACTOR": 6}, "opencl_flags": ("-D", "EXTRA=1")}
    out = np.array([7], np.int32)
    run(translate(source, include_dirs=[tmp_path], **options), out)
    assert out[0] == 43


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("p[0] = missing;", InputError, "undeclared identifier 'missing'"),
        ("p[0] = elsewhere(1);", InputError, "'elsewhere' is not defined"),
        ('__asm volatile("s_nop 0");', UnsupportedError, "inline assembly"),
        ("__builtin_amdgcn_s_sendmsg(1, 0);", UnsupportedError, "llvm.amdgcn.s.sendmsg"),
        ("static global int total; total++;", UnsupportedError, "make it __constant"),
    ],
)
def test_errors_name_the_line(line, error, message):
    with pytest.raises(error, match=message) as raised:
        translate(f"int elsewhere(int);\nkernel void k(global int *p) {{\n{line}\n}}")
    assert raised.value.location.line == 3


def test_empty_assembly_passes_its_value_on():
    out = np.array([5], np.int32)
    run(
        translate('kernel void k(global int *p) { int x = *p; __asm("" : "+v"(x)); *p += x; }'), out
    )
    assert out[0] == 10


def test_an_unknown_option_never_reaches_clang():
    with pytest.raises(InputError, match="unknown OpenCL option '-fplugin=x'"):
        translate("kernel void k() {}", opencl_flags=("-fplugin=x",))


def test_the_wheel_stands_in_for_clang(monkeypatch, tmp_path):
    if clang.find_spec("ziglang") is None:
        oracles.missing("ziglang")
    monkeypatch.setenv("PATH", str(tmp_path))
    out = np.zeros(2, np.uint32)
    source = "kernel void k(global uint2 *p) { *p = (uint2)(as_uint(M_PI_F), clz(UINT_MAX >> 3)); }"
    run(translate(source), out)
    assert out.tolist() == [np.float32(np.pi).view(np.uint32), 3]


def test_missing_clang_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(clang, "find_spec", lambda name: None)
    with pytest.raises(ToolError, match="pip install"):
        translate("kernel void k() {}")
