"""The same OpenCL kernels, built by LLVM and by Lanewise, against NumPy."""

import functools

import numpy as np
import pytest

import lanewise
from conformance import llvm_build
from tests.support import oracles

KERNELS = """
kernel void reverse(global int *data, local int *tile, int add) {
    size_t i = get_local_id(0);
    tile[i] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[get_local_size(0) - 1 - i] + add;
}
kernel void shape(global uint *out) {
    out[0] = get_work_dim();
    out[1] = get_num_groups(1);
    out[2] = get_global_size(0);
    out[3] = get_global_offset(1);
}
kernel void shrink(read_only image2d_t from, sampler_t s, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 size = convert_float2(get_image_dim(to));
    write_imagef(to, at, read_imagef(from, s, (convert_float2(at) + 0.5f) / size));
}
kernel void describe(read_only image3d_t volume, global int *out) {
    const sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    out[0] = read_imagei(volume, s, (int4)(2, 1, 3, 0)).y;
    out[1] = read_imagei(volume, s, (int4)(-1, 0, 0, 0)).y;
    out[2] = get_image_depth(volume);
    out[3] = get_image_channel_order(volume) == CLK_RG;
    out[4] = get_image_channel_data_type(volume) == CLK_SIGNED_INT16;
}
kernel void stray(global int *good, global int *small) {
    good[0] = 1;
    small[get_global_id(0)] = 1;
}
"""
GREET = """
kernel void greet(int n, float2 v) {
    printf("%s: %d %.1f %v2hlg %v2hhd\\n", "items", n, v.x, v, (char2)(n, 3));
}
"""
# Debian's device library has a printf that LLVM 22 does not expand, so do without the library.
PRINTF_ALLOCATOR = """
__attribute__((used)) global char *__printf_alloc(uint size) {
    global uint *buffer = (global uint *)((constant ulong *)__builtin_amdgcn_implicitarg_ptr())[9];
    return (global char *)(buffer + 2) + __sync_fetch_and_add(buffer, size);
}
"""


# ROCm's library reads the descriptors itself, so LLVM's builds check their layout too.
@pytest.fixture(
    scope="module",
    params=["gfx600-5", "gfx803-4", "gfx900-5", "gfx1030-5", "gfx1200-5", "lanewise"],
)
def kernel(request, tmp_path_factory):
    oracles.program("clang-22")
    folder = tmp_path_factory.mktemp("kernels")
    source = folder / "kernels.cl"
    source.write_text(KERNELS)
    if request.param == "lanewise":
        return functools.cache(lambda entry: lanewise.compile(source, entry=entry))
    oracles.program("ld.lld-22")
    chip, version = request.param.split("-")
    flags = [f"-mcode-object-version={version}"]
    return functools.partial(lanewise.load, llvm_build.build_in(folder, source, chip, flags))


def test_local_memory_and_global_offset(kernel):
    data = np.arange(128, dtype=np.int32)
    bindings = {"data": data, "tile": lanewise.LocalMemory(160), "add": -1}
    counts = kernel("reverse").run(bindings, groups=2, local=40, offset=8)
    assert data.tolist() == [*range(8), *range(46, 6, -1), *range(86, 46, -1), *range(88, 128)]
    assert counts.instructions > 0


def test_the_kernel_sees_the_shape_of_the_launch(kernel):
    out = np.zeros(4, np.uint32)
    kernel("shape").run({"out": out}, groups=(2, 3), local=(5, 1), offset=(0, 7))
    assert out.tolist() == [2, 3, 10, 7]


def test_a_filtered_image_is_converted_on_its_way_out(kernel):
    large = np.random.default_rng(0).integers(0, 256, (6, 14, 4), np.uint8)
    small = np.zeros((3, 7, 4), np.float16)
    kernel("shrink").run({"from": large, "to": small}, groups=(1, 3), local=(7, 1))
    assert small == pytest.approx(large.reshape(3, 2, 7, 2, 4).mean((1, 3)) / 255, abs=1e-3)


def test_image_queries_and_a_literal_sampler(kernel):
    volume = -np.arange(1, 49, dtype=np.int16).reshape(4, 2, 3, 2)
    out = np.zeros(5, np.int32)
    kernel("describe").run({"volume": lanewise.Image(volume, "rg16i"), "out": out}, local=1)
    assert out.tolist() == [volume[3, 1, 2, 1], 0, 4, 1, 1]


@pytest.mark.parametrize("compiler", ["llvm-v6", "lanewise"])
def test_printf(compiler, capsys, tmp_path):
    if compiler == "lanewise":
        shader = lanewise.compile(GREET)
    else:
        oracles.program("ld.lld-22")
        source = tmp_path / "greet.cl"
        source.write_text(PRINTF_ALLOCATOR + GREET)
        flags = ["-nogpulib", "-mcode-object-version=6"]
        shader = lanewise.load(llvm_build.build_in(tmp_path, source, "gfx1030", flags))
    shader.run({"n": -4, "v": (1.5, 2)}, local=2)
    assert capsys.readouterr().out == "items: -4 1.5 1.5,2 -4,3\n" * 2


def test_a_failed_run_changes_nothing(kernel):
    good, small = np.zeros((2, 4), np.int32)
    with pytest.raises(lanewise.ExecutionError, match="small"):
        kernel("stray").run({"good": good, "small": small}, local=5)
    assert not good.any()


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ({}, "declares no workgroup size"),
        ({"local": (64, 64)}, "at most"),
        ({"local": 0}, "integers from 1 up"),
        ({"local": 1, "groups": 1.5}, "groups takes"),
        ({"local": 1, "groups": (1, 1, 1, 1)}, "groups takes"),
    ],
)
def test_a_wrong_launch_is_explained(kernel, launch, message):
    with pytest.raises(lanewise.BindingError, match=message):
        kernel("shape").run({"out": np.zeros(4, np.uint32)}, **launch)


def test_the_candidates_are_listed(kernel):
    for entry in (None, "absent"):
        with pytest.raises(lanewise.InputError, match="reverse, shape"):
            kernel(entry)
