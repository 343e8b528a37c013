import re
from pathlib import Path

import numpy as np
import pytest

import lanewise
from tests.support.llvm_mc import assert_assembles


def instructions(listing):
    return re.findall(r"^  ([sv]_\w+|buffer_\w+)", listing, re.MULTILINE)


@pytest.mark.parametrize(("target", "wave"), [("gfx1030", 32), ("gfx803", 64), ("gfx1200", 32)])
def test_an_annotated_listing_still_assembles(command, target, wave):
    listing = command(f"compile branchy.comp -t {target} --source --encodings --live").out
    assert_assembles(listing, lanewise.compile("branchy.comp", target).binary, target, wave)
    before_root = listing[: listing.index("v_sqrt_f32")]
    assert re.findall(r"; branchy.comp:(.*)", before_root)[-1].startswith("8  data[i + 64] = ")
    assert re.search(r"s_endpgm +; [0-9a-f]{6}: bf\w{6}  live +0 v +0 s", listing)


def test_a_dump_shows_each_form(command):
    dumps = command("compile branchy.comp --dump-after input,select --dump-after waits").out
    _, ir, machine_ir, code = dumps.split("; after ")
    assert ir.startswith("input\nlanewise-ir 1") and "sqrt" in ir
    assert re.search(r"%v\d+ = v_sqrt_f32 %v\d+  at 8", machine_ir)
    assert re.search(r"v_sqrt_f32_e32 v\d+, v\d+  at 8", code) and "s_waitcnt vmcnt" in code


@pytest.mark.parametrize("target", ["gfx600", "gfx1200"])
def test_every_pass_can_be_dumped_with_the_back_ends_own_ops(command, target):
    Path("scan.comp").write_text("""#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { float data[]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            data[i] = subgroupInclusiveAdd(data[i]);
            memoryBarrierBuffer();
            data[i + 64] = data[i + 1];
        }""")
    done = command(f"compile scan.comp -t {target} --dump-after all --verify")
    assert done.status == 0 and "enter_whole_wave" in done.out and "; after waits" in done.out


def test_a_value_keeps_its_name_between_dumps(command):
    dumps = command("compile branchy.comp --dump-after all").out
    names = re.findall(r"(%[\w.]+) = sqrt_approx", dumps)
    assert len(names) > 5 and len(set(names)) == 1


@pytest.mark.parametrize("how", ["--emit ir", "--dump-after input", "--dump-after inline"])
def test_ir_text_compiles_again(command, how):
    assert command(f"compile branchy.comp {how} -o saved.lwir").status == 0
    data = np.arange(192, dtype=np.float32) / 256
    expected = data[:64] ** 2 + 0.25
    lanewise.compile("saved.lwir").run({"data": data, "n": 1})
    np.testing.assert_allclose(data[:64], expected, rtol=1e-6)


def test_a_pass_can_be_switched_off(command):
    assert any("fma" in name for name in instructions(command("compile branchy.comp").out))
    listing = command("compile branchy.comp --disable-pass fuse,schedule").out
    assert "v_mul_f32_e32" in instructions(listing) and "v_fma" not in listing
    assert command("compile branchy.comp --emit ir --disable-pass schedule").status == 0


def test_the_passes_are_listed_and_timed(command):
    listed = [line.split()[0] for line in command("compile --list-passes").out.splitlines()[1:]]
    done = command("compile branchy.comp --time-passes")
    rows = re.findall(r"^(.+?) +\d+ +([\d.]+) +[\d.]+%$", done.err, re.MULTILINE)
    *parts, (_, total) = rows
    assert {"sroa", "waterfall", "allocate"} <= {name for name, _ in parts} & set(listed)
    assert sum(float(ms) for _, ms in parts) == pytest.approx(float(total), abs=0.05 * len(rows))
    assert "s_endpgm" in done.out


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--disable-pass select", 1, "is required"),
        ("--disable-pass unrol", 1, "did you mean 'unroll'?"),
        ("--dump-after nothing", 1, "there is no pass 'nothing'"),
        ("--dump-after unroll -O0", 0, "'unroll' did not run"),
        ("--live --emit object", 2, "only with a listing"),
    ],
)
def test_wrong_requests_are_explained(command, options, status, message):
    done = command(f"compile branchy.comp {options}")
    assert (done.status, done.out) == (status, "") and message in done.err
