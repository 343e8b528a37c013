"""Binding values to an interface, with the GPU's part played by the test."""

import struct

import numpy as np
import pytest

from lanewise import BindingError, Image, LocalMemory, Sampler
from lanewise.emulator.memory import Memory
from lanewise.emulator.texture.descriptors import BufferDescriptor, SamplerDescriptor, Wrap
from lanewise.interface import (
    UNSIZED,
    ArrayLayout,
    Binding,
    Dimension,
    ImageShape,
    Interface,
    Kind,
    Member,
    ScalarLayout,
    StructLayout,
)
from lanewise.runtime.arguments import Arguments
from lanewise.runtime.transfers import Transfers

FLOAT, UINT = ScalarLayout("float32"), ScalarLayout("uint32")
FLOATS = ArrayLayout(FLOAT, UNSIZED, 4)
VEC3 = ArrayLayout(FLOAT, 3, 4)
LIGHT = StructLayout((Member("colour", 0, VEC3), Member("on", 12, ScalarLayout("bool32"))), 16)
PARAMS = StructLayout(
    (
        Member("n", 0, UINT),
        Member("spare", 4, FLOAT, used=False),
        Member("turn", 16, ArrayLayout(ArrayLayout(FLOAT, 2, 16), 2, 4)),  # Stored by columns.
        Member("lights", 48, ArrayLayout(LIGHT, 1, 16)),
    ),
    64,
)
GOOD = {"n": 7, "turn": [[1, 2], [3, 4]], "lights": [{"colour": (5, 6, 7), "on": True}]}
PACKED = struct.pack("<I12x2f8x2f8x3fI", 7, 1, 3, 2, 4, 5, 6, 7, 1)


class Launch:
    def __init__(self, values, *bindings):
        self.interface = Interface("main")
        for binding in bindings:
            self.interface.add(binding)
        self.transfers = Transfers(Memory())
        self.arguments = Arguments(self.interface, values, self.transfers, 0, 20, generation=10)

    def words(self, position):
        binding = self.interface.bindings[position]
        return np.frombuffer(self.arguments.segment, "u4", binding.size // 4, binding.offset)

    def buffer(self, position):
        descriptor = BufferDescriptor.unpack(self.words(position), 10)
        return self.transfers.memory.view(descriptor.base, descriptor.records)

    def pointee(self, position):
        return self.transfers.memory.view(int(self.words(position).view("u8")[0]))


def storage(name="data", layout=FLOATS, **more):
    return Binding(name, Kind.STORAGE_BUFFER, layout=layout, writable=True, **more)


def constants():
    return Binding("Params", Kind.CONSTANT_BUFFER, layout=PARAMS, aliases=("p",))


def image(texel="float", dimension=Dimension.D2):
    return Binding("data", Kind.IMAGE, image=ImageShape(dimension, texel=texel))


@pytest.mark.parametrize(
    "values",
    [
        GOOD,
        {"Params": GOOD},
        {0: GOOD},
        {"p": PACKED},
        {"p": np.frombuffer(PACKED, np.float32)},
        {f"p.{name}": value for name, value in GOOD.items()},
    ],
)
def test_constants_bind_whole_or_by_member(values):
    assert Launch(values, constants()).buffer(0).tobytes() == PACKED
    pushed = Binding("Params", Kind.VALUE, size=64, layout=PARAMS, aliases=("p",))
    assert Launch(values, pushed).words(0).tobytes() == PACKED


@pytest.mark.parametrize(
    "view",
    [lambda a: a, lambda a: a[::-2], lambda a: a.reshape(3, 4).T, lambda a: a.view(">f4")],
    ids=["plain", "strided", "transposed", "big-endian"],
)
def test_any_view_is_read_in_c_order_and_updated_in_place(view):
    array = view(np.zeros(12, np.float32))
    array[...] = expected = np.arange(array.size).reshape(array.shape)
    launch = Launch({"data": array}, storage())
    assert launch.buffer(0).view("f4").tolist() == list(range(array.size))
    launch.buffer(0).view("f4")[:] *= 2
    launch.transfers.write_back()
    assert np.array_equal(array, 2 * expected)


def test_a_uniform_that_is_left_out_takes_its_initialiser():
    layout = StructLayout(
        (Member("a", 0, UINT, initial=(5,)), Member("b", 4, UINT, initial=(6,))), 8
    )
    for values, expected in (({}, [5, 6]), ({"b": 9}, [5, 9])):
        launch = Launch(values, Binding("uniforms", Kind.CONSTANT_BUFFER, layout=layout))
        assert launch.buffer(0).view("u4").tolist() == expected


def test_an_array_that_is_bound_twice_is_one_buffer():
    array = np.zeros(4, np.float32)
    launch = Launch({"a": array, "b": array.view(np.uint8)}, storage("a"), storage("b"))
    assert np.shares_memory(launch.buffer(0), launch.buffer(1))


def test_bindings_in_one_slot_share_their_data():
    aliased = storage("a", slot=(0, 1)), storage("b", ArrayLayout(UINT, UNSIZED, 4), slot=(0, 1))
    launch = Launch({"a": np.zeros(4, np.float32)}, *aliased)
    assert np.shares_memory(launch.buffer(0), launch.buffer(1))


@pytest.mark.parametrize("frozen", [bytes(8), np.broadcast_to(np.float32(0), 2), [0, 0]])
def test_writing_read_only_data_is_refused_and_nothing_is_updated(frozen):
    other = np.zeros(2, np.float32)
    launch = Launch({"a": other, "b": frozen}, storage("a"), storage("b"))
    launch.transfers.write_back()
    launch.buffer(0)[:] = launch.buffer(1)[:] = 1
    with pytest.raises(BindingError, match="writes to 'b', which was given read-only data"):
        launch.transfers.write_back()
    assert not other.any()


def test_writing_to_arrays_that_partly_overlap_is_refused():
    array = np.zeros(4, np.float32)
    launch = Launch({"a": array[:3], "b": array[1:]}, storage("a"), storage("b"))
    launch.buffer(1)[:] = 1
    with pytest.raises(BindingError, match="overlaps"):
        launch.transfers.write_back()


def test_arrays_in_a_storage_blocks_dict_are_updated():
    block = StructLayout((Member("count", 0, UINT), Member("items", 8, FLOATS)), 8)
    count, items = np.zeros(1, np.uint32), np.ones(3, np.float32)
    launch = Launch({"count": count, "items": items}, storage("Block", block))
    launch.buffer(0)[:] = np.frombuffer(struct.pack("<I4x3f", 9, 1, 2, 3), np.uint8)
    launch.transfers.write_back()
    assert (count.tolist(), items.tolist()) == ([9], [1, 2, 3])


def test_an_address_member_takes_an_array():
    layout = StructLayout((Member("at", 0, ScalarLayout("address")),), 8)
    array = np.zeros(2, np.int16)
    launch = Launch({"at": array}, Binding("push", Kind.VALUE, size=8, layout=layout))
    launch.pointee(0).view("i2")[1] = -3
    launch.transfers.write_back()
    assert array.tolist() == [0, -3]


def test_a_descriptor_array_is_a_table():
    launch = Launch({"data": [np.zeros(1, "f4"), None, bytes(12)]}, storage(count=UNSIZED))
    assert launch.pointee(0).view("u4").reshape(3, 4)[:, 2].tolist() == [4, 0, 12]


def test_local_memory_follows_the_kernels_own():
    pointers = (Binding(name, Kind.LOCAL_POINTER) for name in "ab")
    launch = Launch({"a": LocalMemory(4), "b": LocalMemory(64)}, *pointers)
    assert (launch.words(0)[0], launch.words(1)[0], launch.arguments.lds_bytes) == (32, 64, 128)


def test_the_runtime_supplies_counters_channel_queries_and_samplers():
    launch = Launch(
        {"data": Image(np.zeros((2, 2, 2), np.float16), sampler=Sampler(address="mirror"))},
        image(),
        Binding("data.channel_order", Kind.VALUE, size=4),
        Binding("data.channel_data_type", Kind.VALUE, size=4),
        Binding("list.counter", Kind.STORAGE_BUFFER),
        Binding("s", Kind.SAMPLER),
    )
    assert (launch.words(1)[0], launch.words(2)[0]) == (0x10B2, 0x10DD)  # CLK_RG, CLK_HALF_FLOAT
    assert launch.buffer(3).tolist() == [0] * 4
    assert SamplerDescriptor.unpack(launch.words(4), 10).wrap_y == Wrap.MIRROR


@pytest.mark.parametrize(
    ("binding", "values", "message"),
    [
        (storage(), {}, r"no value was given for 'data' \(storage buffer\)"),
        (storage(), {"Date": b""}, "no binding named 'Date'; did you mean 'data'"),
        (storage(), {"data": np.zeros(4)}, "holds float32, but was given float64"),
        (storage(), {"data": np.zeros(4, "i4")}, "holds float32, but was given int32"),
        (storage(), {"data": np.array(["a"])}, "needs numbers"),
        (storage(), {"data": 3}, "takes a NumPy array or bytes, not 3"),
        (storage(), {"data": "text"}, "takes a NumPy array or bytes"),
        (storage(), {"data": b"", 0: b""}, "name the same binding"),
        (storage(), {"data": np.broadcast_to(np.float32(0), 2**31)}, "smaller than 4 GiB"),
        (storage(layout=VEC3), {"data": bytes(8)}, "needs 12 bytes, but was given 8"),
        (storage(layout=ArrayLayout(VEC3, UNSIZED, 16)), {"data": np.zeros((4, 3), "f4")}, "pad"),
        (storage(count=2), {"data": [b""]}, "needs a list of 2"),
        (constants(), {}, "or its members 'n', 'turn', 'lights'"),
        (constants(), {"n": 1}, "no value was given for 'Params.turn'"),
        (constants(), {**GOOD, "n": 1.5}, "'Params.n' takes uint32, but was given 1.5"),
        (constants(), {**GOOD, "n": -1}, "cannot hold -1"),
        (constants(), {**GOOD, "n": 2**70}, "cannot hold"),
        (constants(), {**GOOD, "turn": np.eye(3)}, "takes 2x2 float32, but was given 3x3"),
        (constants(), {**GOOD, "lights": [{"color": 1}]}, "did you mean 'colour'"),
        (constants(), {"p": PACKED, "n": 1}, "both whole and member by member"),
        (Binding("data", Kind.LOCAL_POINTER), {"data": 64}, "LocalMemory"),
        (Binding("data", Kind.SAMPLER), {"data": Sampler(filter="cubic")}, "no filter named"),
        (image(), {"data": np.zeros((2, 2, 4))}, "float64 cannot supply"),
        (image("uint"), {"data": np.zeros((2, 2), "f4")}, "holds uint texels"),
        (image(), {"data": np.zeros(16, "f4")}, r"shape \(height, width, channels\)"),
        (image(), {"data": np.zeros((0, 2), "f4")}, "height of 'data' is 0"),
        (image(), {"data": Image(np.zeros((2, 2), "f4"), "rgba9")}, "did you mean 'rgba8'"),
        (image(), {"data": [np.zeros((4, 4), "f4")] * 2}, r"level 1 .* size \(2, 2\)"),
        (image(dimension=Dimension.CUBE), {"data": np.zeros((5, 2, 2), "f4")}, "six square"),
    ],
)
def test_a_wrong_binding_is_explained(binding, values, message):
    with pytest.raises(BindingError, match=message):
        Launch(values, binding)
