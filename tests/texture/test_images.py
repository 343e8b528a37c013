"""Image instructions against NumPy, on descriptors that the runtime built."""

from functools import partial

import numpy as np
import pytest

from lanewise import ExecutionError, Image, Sampler
from lanewise.emulator.memory import Memory
from lanewise.emulator.texture import buffers, images
from lanewise.emulator.texture.descriptors import Dim
from lanewise.interface import Dimension, ImageShape
from lanewise.isa.instruction import Instruction
from lanewise.isa.targets import find_target
from lanewise.runtime import descriptors
from lanewise.runtime.images import upload_texture
from lanewise.runtime.transfers import Transfers

NEAREST = Sampler(filter="nearest", mip_filter="nearest")


def noise(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def registers(*columns):
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns))
    return [a.astype("f4" if a.dtype.kind == "f" else "i4").view(np.uint32) for a in arrays]


@pytest.fixture(params=["gfx600", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"])
def bind(request):
    return partial(Bound, find_target(request.param))


class Bound:
    def __init__(self, target, value, dimension=Dimension.D2, **shape):
        self.target, self.generation = target, target.generation
        self.transfers = Transfers(Memory())
        texture = upload_texture(
            "t", ImageShape(dimension, **shape), value, self.transfers, self.generation
        )
        self.words = np.frombuffer(texture.descriptor, np.uint32).tolist()

    def view(self, address, size, write):
        return self.transfers.memory.view(address, size)

    def __call__(self, name, *address, sampler=NEAREST, data=(), dtype="f4", **modifiers):
        dim = Dim(self.words[3] >> 28 & 7)
        shape = (
            {"dim": dim}
            if self.generation >= 10
            else {"da": dim is Dim.CUBE or "ARRAY" in dim.name}
        )
        modifiers = {"dmask": 15, **shape, **modifiers}
        instruction = Instruction(f"image_{name}", modifiers=modifiers)
        assert images.address_count(self.target, instruction, 8 + dim) == len(address)
        state = np.frombuffer(
            descriptors.sampler("s", sampler, self.generation), np.uint32
        ).tolist()
        operands = registers(*address, *data)
        results = images.execute(
            self.target,
            instruction,
            self.view,
            self.words,
            state,
            operands[: len(address)],
            operands[len(address) :],
        )
        self.transfers.write_back()
        return np.stack(results, axis=1).view(dtype) if results else None


def test_loads_outside_give_zero_and_missing_channels_their_defaults(bind):
    data = noise(3, 5, 2)
    found = bind(data)("load", [4, 5, -1], [2, 0, 0])
    assert found.tolist() == [[*data[2, 4], 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]


def test_dmask_chooses_components(bind):
    data = noise(1, 1, 4)
    assert bind(data)("load", 0, 0, dmask=0b1010).tolist() == [data[0, 0, [1, 3]].tolist()]


def test_d16_packs_halves():
    bind = partial(Bound, find_target("gfx900"))
    data = noise(1, 1, 4)
    assert np.array_equal(bind(data)("load", 0, 0, d16=1, dtype="f2"), data[0].astype("f2"))


def test_a16_packs_coordinates(bind):
    data = noise(2, 4, 8)
    bound = bind(data, arrayed=True)
    assert bound("load", 5 | 3 << 16, 1, a16=1)[0, 0] == data[1, 3, 5]
    halves = np.float16([0.7, 0.8, 1, 0]).view(np.int32)
    assert bound("sample_l", *halves, a16=1)[0, 0] == data[1, 3, 5]


def test_stores_undo_the_swizzle_and_drop_what_is_outside(bind):
    data = np.zeros((2, 2, 4), np.uint8)
    bind(Image(data, "bgra8"))("store", [1, 2], [0, 0], data=[1.0, 0.2, 0.0, 0.4])
    assert data.reshape(4, 4).tolist() == [[0] * 4, [0, 51, 255, 102], [0] * 4, [0] * 4]


def test_levels_layers_volumes_and_samples_are_addressed(bind):
    volume = [noise(4, 2, 8), noise(2, 1, 4) + 1]
    assert bind(volume, Dimension.D3)("load_mip", 3, 0, 1, [1, 2])[:, 0].tolist() == [
        volume[1][1, 0, 3],
        0,
    ]
    rows = [noise(3, 4), noise(3, 2) + 1]
    assert bind(rows, Dimension.D1, arrayed=True)("load_mip", 1, 2, 1)[0, 0] == rows[1][2, 1]
    samples = noise(2, 3, 5, 4)
    bound = bind(samples, arrayed=True, multisampled=True)
    assert bound("load", 4, 2, 1, 3)[0, 0] == samples[1, 2, 4, 3]


def test_resinfo_gives_each_levels_size(bind):
    bound = bind([noise(3, 4, 8), noise(3, 2, 4)], arrayed=True)
    assert bound("get_resinfo", [0, 1, 2], dtype="u4").tolist() == [
        [8, 4, 3, 2],
        [4, 2, 3, 2],
        [0, 0, 0, 2],
    ]


@pytest.mark.parametrize(
    ("address", "padding"),
    [("clamp", "edge"), ("repeat", "wrap"), ("mirror", "symmetric"), ("border", "constant")],
)
def test_bilinear_filtering_matches_interpolation_of_a_padded_array(bind, address, padding):
    data = noise(4, 6)
    u, v = noise(2, 200) * 5 - 2
    padded = np.pad(data, 30, padding)
    x, y = np.arange(66) - 29.5, np.arange(64) - 29.5
    expected = [
        np.interp(4 * b, y, [np.interp(6 * a, x, row) for row in padded])
        for a, b in zip(u, v, strict=True)
    ]
    found = bind(data)("sample_lz", u, v, sampler=Sampler(address=address))
    assert found[:, 0] == pytest.approx(expected, abs=1e-5)


def test_unnormalised_coordinates_and_offsets(bind):
    data = noise(4, 6)
    sampler = Sampler(filter="nearest", normalized=False)
    assert (
        bind(data)("sample_lz_o", -2 & 63 | 1 << 8, 4.9, 1.0, sampler=sampler)[0, 0] == data[2, 2]
    )


def test_the_level_comes_from_lod_gradients_or_the_quad(bind):
    bound = bind([np.full((8 >> level, 8 >> level), level, np.float32) for level in range(4)])
    lods = [-1.0, 0.25, 1.75, 9.0]
    assert bound("sample_l", 0.5, 0.5, lods, sampler=Sampler())[:, 0].tolist() == [0, 0.25, 1.75, 3]
    assert bound("sample_l", 0.5, 0.5, lods)[:, 0].tolist() == [0, 0, 2, 3]
    assert bound("sample_d", 0.125, 0.0, 0.0, 0.5, 0.5, 0.5)[0, 0] == 2
    assert bound("sample", [0, 0.25, 0, 0.25], [0, 0, 0.25, 0.25])[:, 0].tolist() == [1] * 4


def test_gather_goes_anticlockwise_from_the_lower_left(bind):
    data = noise(2, 2, 4)
    found = bind(data)("gather4_lz", 0.5, 0.5, dmask=0b0100)
    assert found[0].tolist() == data[[1, 1, 0, 0], [0, 1, 1, 0], 2].tolist()


def test_depth_is_compared_before_filtering(bind):
    bound = bind(np.float32([[0.1, 0.4], [0.6, 0.9]]))
    found = bound("sample_c_lz", [0.0, 0.4, 0.7], 0.5, 0.5, sampler=Sampler(compare="less"))
    assert found[:, 0].tolist() == [1, 0.5, 0.25]


def test_a_cube_blends_across_its_edges(bind):
    faces = np.arange(12, dtype=np.float32)[:, None, None] * np.ones((4, 4), np.float32)
    bound = bind(faces, Dimension.CUBE, arrayed=True)
    s, t = [1.5, 1.0, 2.0, 1.5, 1.5], [1.5, 1.5, 1.5, 1.0, 2.0]
    # +Z has -X on its left, +X on its right, +Y above and -Y below.
    expected = (4 + np.array([4, 1, 0, 2, 3])) / 2
    assert bound("sample_lz", s, t, 4.0, sampler=Sampler())[:, 0].tolist() == expected.tolist()
    assert bound("sample_lz", s, t, 12.0, sampler=Sampler())[:, 0].tolist() == list(expected + 6)


def test_atomics_take_lanes_in_order(bind):
    data = np.uint32([[10, 20]])
    old = bind(data)("atomic_add", [0, 1, 0, 2], 0, data=[[1, 2, 3, 4]], dmask=1, dtype="u4")
    assert (old[:, 0].tolist(), data.tolist()) == ([10, 20, 11, 0], [[14, 22]])
    bind(data)("atomic_cmpswap", [0, 1], 0, data=[7, 22], dmask=3)
    assert data.tolist() == [[14, 7]]


def test_an_unknown_instruction_is_named(bind):
    with pytest.raises(ExecutionError, match="image_load_pck"):
        bind(noise(1, 1))("load_pck", 0, 0)


def test_typed_buffers_convert_and_check_the_index(bind):
    data = np.uint8([[0, 51], [102, 255]])
    bound = bind(data, Dimension.BUFFER)
    index, zero = registers([1, 2], 0)
    found = buffers.load_formatted(bound.target, bound.view, bound.words, index, zero, 0, 4)
    assert np.stack(found, 1).view("f4").ravel() == pytest.approx([0.4, 1, 0, 1, 0, 0, 0, 1])
    buffers.store_formatted(
        bound.target, bound.view, bound.words, index, zero, 0, registers([0.2, 1], 2.0)
    )
    bound.transfers.write_back()
    assert data.tolist() == [[0, 51], [51, 255]]


def test_gfx12_fills_a_stores_missing_components_with_the_first(bind):
    data = np.ones((1, 1, 4), np.float32)
    bound = bind(data)
    bound("store", 0, 0, data=[2.0, 3.0], dmask=0b0011)
    assert data.ravel().tolist() == ([2, 3, 2, 2] if bound.generation >= 12 else [2, 3, 0, 0])


def test_on_gcn_the_instruction_says_whether_a_layer_follows():
    layers, target = noise(2, 3, 4), find_target("gfx900")
    assert Bound(target, layers, arrayed=True)("load", 3, 2, da=0)[0, 0] == layers[0, 2, 3]
    levels = [noise(2, 2), noise(1, 1) + 1]
    assert Bound(target, levels)("load_mip", 0, 0, 5, 1, da=1)[0, 0] == levels[1][0, 0]
