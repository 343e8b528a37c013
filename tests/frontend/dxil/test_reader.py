"""What only DXIL has, against NumPy; its names and lines; and blobs that are damaged or refused."""

import re
from dataclasses import replace

import numpy as np
import pytest

import lanewise
from lanewise import frontend
from lanewise.api.shader import interface_of
from lanewise.errors import InputError, UnsupportedError
from lanewise.frontend.dxil.unit import DxilUnit
from lanewise.frontend.llvm.types import integer
from lanewise.frontend.source import Source
from lanewise.ir import flags, ops
from tests.support.dxc import compile_dxil

LANE = np.arange(32)
SCALE = """cbuffer Settings : register(b1, space2) { float gain; float unused; }
RWStructuredBuffer<float> data : register(u3);
[numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
    float scaled = data[i] * gain;
    precise float exact = data[i + 4] / 3 + 1;
    data[i] = scaled;
    data[i + 4] = exact;
}"""


def evaluate(body, *options, size="32, 1, 1"):
    text = f"""RWStructuredBuffer<float> output;
        [numthreads({size})] void main(uint i : SV_GroupIndex, uint2 id : SV_GroupThreadID) {{
            {body}
        }}"""
    output = np.zeros(32, np.float32)
    lanewise.compile(compile_dxil(text, "cs_6_7", *options)).run({"output": output})
    return output


def translate(tmp_path, blob):
    path = tmp_path / "shader.dxil"
    path.write_bytes(blob)
    return frontend.translate(path)


def instructions(module, op):
    return [inst for it in module.functions for inst in it.instructions() if inst.op is op]


def test_partitioned_wave_operations():
    found = evaluate("""uint4 same = WaveMatch(i % 3);
        output[i] = WaveMultiPrefixSum(i, same) + 1000 * WaveMultiPrefixCountBits(i > 9, same);""")
    earlier = [LANE[lane % 3 : lane : 3] for lane in LANE]
    assert found.tolist() == [lanes.sum() + 1000 * (lanes > 9).sum() for lanes in earlier]


def test_packed_bytes_and_halves():
    body = """int k = i;
        int4 octets = unpack_s8s32(pack_clamp_s8(int4(20 * k, -20 * k, k, 0)));
        half2 pair = half2(k, 0.5);
        output[i] = dot2add(pair, pair, octets.x + 2 * octets.y)
            + dot4add_u8packed(i << 8, 0x01020304, 7u);"""
    clamped = np.minimum(20 * LANE, 127) + 2 * np.maximum(-20 * LANE, -128)
    expected = LANE**2 + 0.25 + clamped + 3 * LANE + 7
    np.testing.assert_array_equal(evaluate(body, "-enable-16bit-types"), expected)


def test_derivatives_in_a_compute_shader():
    body = "float f = id.x * id.x * (id.y + 1); output[i] = ddx_fine(f) + 1000 * ddy_coarse(f);"
    y, x = divmod(LANE, 8)
    expected = (2 * (x & ~1) + 1) * (y + 1) + 1000 * (x & ~1) ** 2
    np.testing.assert_array_equal(evaluate(body, size="8, 4, 1"), expected)


def test_descriptor_heap():
    shader = lanewise.compile(
        compile_dxil("""[numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {
            RWStructuredBuffer<uint> target = ResourceDescriptorHeap[NonUniformResourceIndex(i)];
            target[1] = 5 + i;
        }""")
    )
    heap = [np.zeros(2, np.uint32), np.zeros(2, np.uint32)]
    shader.run({"ResourceDescriptorHeap.RWStructuredBuffer": heap})
    assert np.array(heap).tolist() == [[0, 5], [0, 6]]


def test_names_come_from_reflection_or_else_from_registers():
    data = np.arange(8, dtype=np.float32)
    lanewise.compile(compile_dxil(SCALE)).run({"gain": 2, "data": data})
    stripped = lanewise.compile(compile_dxil(SCALE, "cs_6_0", "-Qstrip_reflect"))
    assert {binding.name for binding in interface_of(stripped).bindings} == {"b1.space2", "u3"}
    stripped.run({"b1.space2": np.float32([10]), "u3": data})
    assert data[:4].tolist() == [0, 20, 40, 60]


def test_lines_names_and_precise(tmp_path):
    module = translate(tmp_path, compile_dxil(SCALE, "cs_6_0", "-Zi", "-Qembed_debug"))
    (product,), (total,) = instructions(module, ops.FMUL), instructions(module, ops.FADD)
    assert (product.location[:2], product.name) == (("shader.hlsl", 4), "scaled")
    assert (product.flags, total.flags & flags.CONTRACT) == (flags.FAST_MATH, 0)


def test_without_debug_information_lines_are_the_listing_s():
    unit = DxilUnit(Source("shader.dxil", compile_dxil(SCALE)), frontend.SourceOptions())
    (total,) = instructions(unit.translate(*unit.entry_points()), ops.FADD)
    assert re.search(
        r"= fadd float %\d+, 1.0$", unit.listing().split("\n")[total.location.line - 1]
    )


@pytest.mark.parametrize(
    ("profile", "text", "error", "message"),
    [
        (
            "cs_6_6",
            "[WaveSize(64)] [numthreads(1, 1, 1)] void main() {}",
            InputError,
            "needs waves of 64 lanes, not 32",
        ),
        (
            "ps_6_0",
            "float main(uint inside : SV_InnerCoverage) : SV_Target { return inside; }",
            UnsupportedError,
            "innerCoverage",
        ),
        (
            "gs_6_0",
            "struct V { float4 p : SV_Position; };"
            "[maxvertexcount(1)] void main(point V v[1], inout PointStream<V> s) {}",
            UnsupportedError,
            "geometry shader",
        ),
    ],
)
def test_refusals(tmp_path, profile, text, error, message):
    with pytest.raises(error, match=message):
        translate(tmp_path, compile_dxil(text, profile))


def test_damage_is_reported_as_an_error_of_the_input(tmp_path):
    blob, refused = compile_dxil(SCALE), 0
    with pytest.raises(InputError, match=f"damaged at byte {len(blob) - 9}"):
        translate(tmp_path, blob[:-9])
    for at in np.random.default_rng(10).integers(32, len(blob), 40):
        try:
            translate(tmp_path, blob[:at] + bytes([blob[at] ^ 0x24]) + blob[at + 1 :])
        except InputError as error:
            refused += error.location is not None
    assert refused > 5


def test_an_entry_point_with_parameters_is_refused():
    unit = DxilUnit(Source("shader.dxil", compile_dxil(SCALE)), frontend.SourceOptions())
    main = unit._module.named_metadata["dx.entryPoints"][0][0]
    main.signature = replace(main.signature, members=(*main.signature.members, integer(32)))
    with pytest.raises(InputError, match="'main' has parameters"):
        unit.translate(*unit.entry_points())
