"""amdgcn's builtins as we translate them, against the instructions that LLVM picks for them."""

import numpy as np

import lanewise
from conformance import llvm_build
from tests.support import oracles
from tests.support.opencl import run, translate

DPP_CONTROLS = (0x1B, 0x103, 0x112, 0x125, 0x140, 0x141, 0x157, 0x169)
CALLS = [
    *(f"update_dpp(y, x, {control}, 15, 15, false)" for control in DPP_CONTROLS),
    "update_dpp(y, x, 0x111, 2, 13, true)",
    "permlane16(y, x, 0x13579bdf, 0x02468ace, false, false)",
    "permlanex16(y, x, 0x13579bdf, 0x02468ace, false, true)",
    "perm(x, y, z & 0x0f0f0f0f)",
    "alignbyte(x, y, z)",
    "lerp(x, y, z)",
    "sad_u8(x, y, z)",
    "sad_hi_u8(x, y, z)",
    "sad_u16(x, y, z)",
    "msad_u8(x, y & 0xff00ffff, z)",
    "sbfe(x, y, z)",
    "udot4(x, y, z, false)",
    "sdot4(x, y, z, true)",
    "udot2(as_ushort2(x), as_ushort2(y), z, true)",
    "sdot2(as_short2(x), as_short2(y), z, false)",
    "readfirstlane(x)",
    "mbcnt_lo(x, y)",
]


def test_builtins_agree_with_their_instructions(tmp_path):
    for name in ("clang-22", "llc-22", "ld.lld-22"):
        oracles.program(name)
    lines = [f"out[{at} * 32 + i] = __builtin_amdgcn_{call};" for at, call in enumerate(CALLS)]
    path = tmp_path / "builtins.cl"
    path.write_text(
        "kernel void k(global uint *out, global uint *in) {"
        " uint i = get_local_id(0), x = in[i], y = in[32 + i], z = in[64 + i];"
        f" if (i % 7 == 0) return; {' '.join(lines)} }}"
    )
    source = np.random.default_rng(7).integers(0, 1 << 32, 96, np.uint32)
    expected, found = np.zeros((2, len(CALLS), 32), np.uint32)
    built = llvm_build.build_in(tmp_path, path, "gfx1030")
    lanewise.load(built).run({"out": expected, "in": source}, local=32)
    run(translate(path), found, source, local=(32,))
    assert [call for call, x, y in zip(CALLS, expected, found, strict=True) if any(x != y)] == []
