"""Compile a tiled matrix multiply, show its machine code, run it, and check it against NumPy."""

from pathlib import Path

import numpy as np

import lanewise

ROWS, COLUMNS, DEPTH, TILE = 48, 40, 56, 16


def main() -> None:
    shader = lanewise.compile(Path(__file__).with_name("matmul.hlsl"), defines={"TILE": TILE})
    print(shader.isa)
    stats = shader.stats
    print(
        f"{stats.target}, wave{stats.wave_size}: {stats.instructions} instructions,"
        f" {stats.code_bytes} bytes, {stats.vgprs} VGPRs, {stats.sgprs} SGPRs,"
        f" {stats.lds_bytes} bytes of LDS, {stats.waves_per_simd} waves per SIMD"
    )

    random = np.random.default_rng(0)
    a = random.random((ROWS, DEPTH), np.float32)
    b = random.random((DEPTH, COLUMNS), np.float32)
    c = np.zeros((ROWS, COLUMNS), np.float32)
    sizes = {"rows": ROWS, "columns": COLUMNS, "depth": DEPTH}
    groups = (-(-COLUMNS // TILE), -(-ROWS // TILE))
    counts = shader.run({"a": a, "b": b, "c": c, **sizes}, groups=groups)

    np.testing.assert_allclose(c, a @ b, rtol=1e-5)
    print(f"The emulator ran {counts.instructions} instructions, and the product matches NumPy's.")


if __name__ == "__main__":
    main()
