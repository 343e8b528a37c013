"""Every compute example runs on the emulator, matches NumPy, and assembles with LLVM to our bytes.

Each check is named after its example, and gets a function that runs it.
"""

import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise
from tests.support.llvm_mc import assert_assembles

pytestmark = pytest.mark.usefixtures("warm_glslang")

FOLDER = Path(__file__).parents[2] / "examples"
EXAMPLES = {
    path.stem: path
    for path in sorted(FOLDER.iterdir())
    if path.suffix in (".hlsl", ".slang", ".comp")
}


def floats(random, *shape, low=-1.0, high=1.0):
    return random.uniform(low, high, shape).astype(np.float32)


def check_saxpy(run, random):
    x, y = floats(random, 128), floats(random, 128)
    expected = np.concatenate([2.5 * x[:100] + y[:100], y[100:]])
    run(2, x=x, y=y, a=2.5, n=100)
    assert_allclose(y, expected, atol=1e-6)


def check_matmul(run, random):
    a, b, c = floats(random, 20, 37), floats(random, 37, 25), np.zeros((20, 25), np.float32)
    run((2, 2), a=a, b=b, c=c, rows=20, columns=25, depth=37)
    assert_allclose(c, a @ b, atol=1e-5)


def check_histogram(run, random):
    data, histogram = random.integers(0, 256, 16 * 300, np.uint8), np.zeros(256, np.uint32)
    run(2, bytes=data, histogram=histogram)
    assert_array_equal(histogram, np.bincount(data, minlength=256))


def check_blur(run, random):
    src, dst = floats(random, 11, 14, 4), np.zeros((11, 14, 4), np.float32)
    run((2, 2), src=src, dst=dst)
    padded = np.pad(src, ((2, 2), (2, 2), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (0, 1))
    weights = np.array([1, 4, 6, 4, 1]) / 16
    assert_allclose(dst, windows @ weights @ weights, atol=1e-6)


def check_reduce(run, random):
    values, result = random.integers(-999, 999, 700, np.int32), np.int32([0, 10**6, -(10**6)])
    run(2, values=values, result=result, count=700, threads=256)
    assert_array_equal(result, [values.sum(), values.min(), values.max()])


def check_cull(run, random):
    spheres = np.hstack([floats(random, 100, 3, low=-2, high=2), floats(random, 100, 1, low=0)])
    view = np.float32([[0, 1, 0, 0.5], [0.6, 0, 0.8, 0], [0.8, 0, -0.6, -0.25], [0, 0, 0, 1]])
    planes = np.hstack([np.vstack([np.eye(3), -np.eye(3)]), np.ones((6, 1))]).astype(np.float32)
    visible, counter = np.zeros(100, np.uint32), np.zeros(1, np.int32)
    buffers = {"spheres": spheres, "visible": visible, "visible.counter": counter}
    run(2, **buffers, worldToView=view, planes=planes, count=100)
    distances = np.hstack([spheres[:, :3], np.ones((100, 1))]) @ view.T @ planes.T
    expected = np.flatnonzero((distances >= -spheres[:, 3:]).all(axis=1))
    assert_array_equal(np.sort(visible[: counter[0]]), expected)


def check_tonemap(run, random):
    hdr, ldr = floats(random, 16, 32, 4, low=0, high=4), np.zeros((8, 16, 4), np.uint8)
    run((2, 1), hdr=hdr, ldr=ldr, bilinear=lanewise.Sampler(), exposure=-1.0)
    colour = hdr[..., :3].reshape(8, 2, 16, 2, 3).mean(axis=(1, 3)) / 2
    mapped = np.minimum(colour / (1 + colour @ [0.2126, 0.7152, 0.0722])[..., None], 1)
    assert_allclose(ldr[..., :3], 255 * (1.055 * mapped ** (1 / 2.4) - 0.055), atol=0.51)


def check_scan(run, random):
    values, sums = random.integers(0, 1000, (2, 256), np.uint32), np.zeros((2, 256), np.uint32)
    run(2, Values=values, Sums=sums)
    assert_array_equal(sums, values.cumsum(axis=1))


def check_bitonic_sort(run, random):
    keys = floats(random, 2, 256)
    expected = np.sort(keys)
    run(2, Keys=keys)
    assert_array_equal(keys, expected)


def check_mandelbrot(run, random):
    steps = np.zeros((16, 16), np.uint32)
    run((2, 2), steps=steps, corner=(-1.9, -1.2), pixel=0.15, limit=12)
    c = (-1.9 + 0.15 * np.arange(16)) + 1j * (-1.2 + 0.15 * np.arange(16))[:, None]
    z, expected = np.zeros_like(c), np.zeros_like(steps)
    for _ in range(12):
        inside = abs(z) <= 2
        z, expected = np.where(inside, z * z + c, z), expected + inside
    assert_array_equal(steps, expected)


def check_softmax(run, random):
    logits, weights = np.float16(5 * floats(random, 7, 90)), np.zeros((7, 90), np.float16)
    run(1, Logits=logits, Weights=weights, rows=7, columns=90)
    growth = np.exp(np.float64(logits))
    assert_allclose(weights, growth / growth.sum(axis=1, keepdims=True), rtol=1e-3, atol=1e-7)


def check_sparse_multiply(run, random):
    matrix = floats(random, 70, 30) * (random.random((70, 30)) < 0.2)
    rows, columns = matrix.nonzero()
    x, y = floats(random, 30), np.zeros(70, np.float32)
    starts = np.uint32(np.searchsorted(rows, np.arange(71)))
    entries = matrix[rows, columns]
    run(2, rowStarts=starts, columns=np.uint32(columns), entries=entries, x=x, y=y, rows=70)
    assert_allclose(y, matrix @ x, atol=1e-5)


def check_fft(run, random):
    signal = floats(random, 2, 128, 2)
    expected = np.fft.fft(signal @ [1, 1j])
    run(2, Signal=signal)
    assert_allclose(signal @ [1, 1j], expected, atol=1e-4)


def check_nbody(run, random):
    bodies, result = floats(random, 80, 4, low=0), np.zeros((80, 4), np.float32)
    run(2, bodies=bodies, accelerations=result, count=80, softening=0.1)
    offsets = bodies[None, :, :3] - bodies[:, None, :3]
    pulls = bodies[:, 3] * ((offsets**2).sum(axis=2) + 0.01) ** -1.5
    assert_allclose(result[:, :3], (offsets * pulls[..., None]).sum(axis=1), atol=1e-3)


def check_raycast(run, random):
    spheres, depth = np.float32([[0, 0, 4, 1.1], [-2, 1, 5, 1.5]]), np.zeros((8, 16), np.float32)
    run((2, 1), spheres=spheres, depth=depth, floorHeight=-1.0)
    y, x = np.indices(depth.shape) + 0.5
    rays = np.stack([x / 8 - 1, 1 - y / 4, np.ones_like(x)], axis=2)
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    expected = np.where(rays[..., 1] < 0, -1 / rays[..., 1], 100)
    for *centre, radius in spheres:
        inside = radius**2 - np.dot(centre, centre) + (rays @ centre) ** 2
        hit = np.where(inside >= 0, rays @ centre - np.sqrt(abs(inside)), 100)
        expected = np.minimum(expected, hit)
    assert_allclose(depth, expected, rtol=1e-4)


@cache
def compiled(name, wave):
    return lanewise.compile(EXAMPLES[name], wave=wave)


@pytest.mark.parametrize("wave", [32, 64])
@pytest.mark.parametrize("name", EXAMPLES)
class TestExample:
    def test_matches_numpy(self, name, wave):
        def run(groups, **bindings):
            compiled(name, wave).run(bindings, groups)

        globals()[f"check_{name}"](run, np.random.default_rng(1))

    def test_llvm_assembles_the_listing_to_our_bytes(self, name, wave):
        shader = compiled(name, wave)
        assert_assembles(shader.isa, shader.binary, "gfx1030", wave)


def test_demo(capsys):
    runpy.run_path(str(FOLDER / "demo.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "s_endpgm" in printed and "matches NumPy" in printed
