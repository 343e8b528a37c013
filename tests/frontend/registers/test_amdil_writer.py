"""What `--emit amdil` writes must read back to the same results."""

import random

import numpy as np
import pytest
from click.testing import CliRunner

import lanewise
from lanewise.api.outputs import amd_il
from lanewise.api.settings import Settings
from lanewise.cli.compile import command
from lanewise.errors import UnsupportedError
from lanewise.frontend.amdil.writer import write_il
from lanewise.ir.text import parse_module

HLSL = """
cbuffer Settings { float gain; float weights[3]; }
StructuredBuffer<float4> values; RWStructuredBuffer<float2> results; RWStructuredBuffer<uint> bins;
Texture2D<float4> picture; SamplerState smooth;
groupshared float tile[32];
static const float primes[6] = {2, 3, 5, 7, 11, 13};
[numthreads(32, 1, 1)] void main(uint i : SV_DispatchThreadID) {
    float4 v = values[i];
    tile[i] = v.x / v.y * weights[i % 3];
    GroupMemoryBarrierWithGroupSync();
    InterlockedAdd(bins[i / 7], i);
    double wide = (double)v.z * gain - primes[i % 6];
    results[i] = float2(tile[31 - i] + (float)wide, picture.SampleLevel(smooth, v.zw, 0).y);
}"""


def test_a_compute_shader_keeps_its_names_and_its_results(tmp_path):
    source, written = tmp_path / "mix.hlsl", tmp_path / "mix.il"
    source.write_text(HLSL)
    arguments = [str(source), "--emit", "amdil", "-o", str(written)]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    rng, outputs = np.random.default_rng(3), []
    inputs = {"values": rng.random((32, 4), np.float32), "picture": rng.random((4, 4, 4), "f4")}
    for file in (source, written):
        results, bins = np.zeros((32, 2), np.float32), np.zeros(5, np.uint32)
        settings = {"gain": 1.5, "weights": [1, 2, 3]}
        lanewise.compile(file).run({**inputs, **settings, "results": results, "bins": bins})
        outputs.append((results.tolist(), bins.tolist()))
    assert outputs[0] == outputs[1]
    assert outputs[1][1] == np.bincount(np.arange(32) // 7, np.arange(32)).tolist()


def test_a_pixel_shader():
    source = """Texture2D t; SamplerState s;
        float4 main(float4 at : SV_Position) : SV_Target
        { clip(at.x - 1); return t.Sample(s, at.yx / 5) + ddy(at.y * at.y); }"""
    bindings = {"t": np.random.default_rng(4).random((8, 8, 4), np.float32)}
    first, second = (
        lanewise.render(it, None, (4, 4), bindings, color_formats=["rgba32f"])
        for it in (source, amd_il(source, Settings.of()))
    )
    assert first.any()
    np.testing.assert_array_equal(first, second)


def random_graph(rng, count):
    """Blocks that each mix their number into a hash, and branch on one of its bits.

    A back edge goes to a dominator and uses fuel, so the graph is reducible and every lane ends.
    """
    edges, dominators = {}, {0: {0}}
    for block in range(count):
        sources = [it for it in edges if block in edges[it]]
        if sources:
            dominators[block] = {block} | set.intersection(*(dominators[it] for it in sources))
        if block in dominators:
            ahead = rng.randint(block + 1, min(block + 3, count))
            others = (
                sorted(dominators[block]) if rng.random() < 0.5 else range(block + 1, count + 1)
            )
            edges[block] = rng.choice(others), ahead
    return edges


def graph_as_ir(edges, end):
    def phis(block):
        sources = [it for it in edges if block in edges[it]]
        start = ["entry: %id"] * (block == 0)
        return (
            f"b{block}:\n"
            f"%h{block} = phi {', '.join(start + [f'b{it}: %m{it}' for it in sources])}\n"
            f"%f{block} = phi {', '.join(start + [f'b{it}: %g{it}' for it in sources])}\n"
        )

    text = """lanewise-ir 1
        interface graph workgroup_size=(32, 1, 1)
        binding out storage_buffer writable
        function @graph()
        entry:
        %id = system[local_id]
        jump b0\n"""
    for n, (taken, other) in edges.items():
        text += f"""{phis(n)}%p{n} = imul %h{n}, 1103515245
            %m{n} = iadd %p{n}, {n + 1}
            %g{n} = iadd %f{n}, 1
            %bit{n} = slt %m{n}, 0
            %fuel{n} = ult %g{n}, 60
            %go{n} = and %bit{n}, %fuel{n}
            {f"jump b{other}" if taken == other else f"branch %go{n}, b{taken}, b{other}"}\n"""
    return f"""{text}{phis(end)}%out: buffer = resource[0] 0
        %at = shl %id, 2
        %slot: buffer = ptradd %out, %at
        store[buffer] %slot, %h{end}
        return\n"""


def walk(edges, lane):
    block, state, fuel = 0, lane, lane
    while block in edges:
        state, fuel = (state * 1103515245 + block + 1) % 2**32, fuel + 1
        block = edges[block][not (state >> 31 and fuel < 60)]
    return state


@pytest.mark.parametrize("seed", range(12))
def test_any_reducible_graph_is_structured(seed):
    edges = random_graph(random.Random(seed), 14)
    result = np.zeros(32, np.uint32)
    lanewise.compile(write_il(parse_module(graph_as_ir(edges, 14)))).run({"out": result})
    assert result.tolist() == [walk(edges, lane) for lane in range(32)]


@pytest.mark.parametrize(
    ("value", "what"), [("WaveActiveSum(o[i])", "reduce"), ("many[i][0]", "array of descriptors")]
)
def test_the_rest_is_refused_by_name(value, what):
    source = f"""RWStructuredBuffer<uint> o; StructuredBuffer<uint> many[4];
        [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{ o[i] = {value}; }}"""
    with pytest.raises(UnsupportedError, match=f"AMD IL cannot express .*{what}"):
        amd_il(source, Settings.of())
