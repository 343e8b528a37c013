"""Build the explicit part of a kernel's argument segment from the caller's values."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lanewise.errors import BindingError
from lanewise.interface import (
    DESCRIPTOR_BYTES,
    IMAGE_DESCRIPTOR_BYTES,
    POINTER_BYTES,
    PREAMBLE_BINDING,
    UNSIZED,
    Binding,
    Dimension,
    ImageShape,
    Interface,
    Kind,
    Layout,
    Sampler,
    ScalarLayout,
    StructLayout,
)
from lanewise.runtime import descriptors, names, printf
from lanewise.runtime.images import Texture, upload_texture
from lanewise.runtime.layouts import Array, as_array, check_fits, extent
from lanewise.runtime.packing import Packed, describe
from lanewise.runtime.transfers import Transfers
from lanewise.runtime.values import Image, LocalMemory

_LOCAL_ALIGNMENT = 128  # That of OpenCL's widest type.


class Arguments:
    """`segment` is complete once constructed, but for the hidden arguments at its end."""

    def __init__(
        self,
        interface: Interface,
        values: Mapping[Any, object],
        transfers: Transfers,
        size: int,
        static_lds_bytes: int,
        generation: int,
    ) -> None:
        self.segment = bytearray(max(size, interface.argument_bytes))
        self.lds_bytes = static_lds_bytes
        self.printf_address = 0
        self._generation = generation
        self._transfers = transfers
        self._memory = transfers.memory
        self._textures: dict[str, Texture] = {}
        self._by_slot: dict[object, bytes] = {}
        given = names.assign(interface, values)
        # A sampler that is left out follows the images, if those that name one agree.
        named = [v.sampler for v in given.values() if isinstance(v, Image) and v.sampler]
        agreed = named and named.count(named[0]) == len(named)
        self._default_sampler = named[0] if agreed else Sampler()

        for position, value in given.items():
            binding = interface.bindings[position]
            self._put(binding, self._bind(binding, value))
        for position, binding in enumerate(interface.bindings):
            if position not in given:
                self._put(binding, self._default(binding))

    def printf_buffer(self) -> int:
        if not self.printf_address:
            self.printf_address = self._memory.allocate("printf buffer", printf.empty_buffer())
        return self.printf_address

    def _put(self, binding: Binding, contents: bytes) -> None:
        contents = contents[: binding.size]
        self.segment[binding.offset : binding.offset + len(contents)] = contents
        self._by_slot.setdefault(_sharing_key(binding), contents)

    def _bind(self, binding: Binding, value: object) -> bytes:
        bind = _BINDERS[binding.kind]
        if binding.count is None:
            return bind(self, binding.name, binding, value)
        if not isinstance(value, list | tuple) or binding.count not in (UNSIZED, len(value)):
            count = "" if binding.count == UNSIZED else f" of {binding.count}"
            raise BindingError(
                f"'{binding.name}' is an array of descriptors and needs a list{count},"
                f" not {describe(value)}"
            )
        table = b"".join(
            bytes(DESCRIPTOR_BYTES[binding.kind])
            if item is None
            else bind(self, f"{binding.name}[{index}]", binding, item)
            for index, item in enumerate(value)
        )
        return self._point_to(f"descriptors of {binding.name}", table)

    def _default(self, binding: Binding) -> bytes:
        """What stands in for a binding that the caller may leave out."""
        owner, dot, ending = binding.name.rpartition(".")
        if binding.kind is Kind.PRINTF:
            return _pointer(self.printf_buffer())
        if binding.name == PREAMBLE_BINDING and binding.layout:
            return _pointer(self._memory.allocate("the preamble's results", extent(binding.layout)))
        if dot + ending == names.COUNTER:
            counters = [np.zeros(1, np.uint32) for _ in range(max(binding.count or 1, 1))]
            return self._bind(binding, counters[0] if binding.count is None else counters)
        if owner in self._textures and binding.kind is Kind.VALUE:
            form = self._textures[owner].format
            order = dot + ending == names.CHANNEL_ORDER
            return struct.pack("<I", (form.channel_order if order else form.channel_type)[0])
        if binding.slot is not None and _sharing_key(binding) in self._by_slot:
            return self._by_slot[_sharing_key(binding)]
        if binding.kind is Kind.SAMPLER and binding.count != UNSIZED:
            sampler = binding.preset or self._default_sampler
            return self._bind(binding, [sampler] * binding.count if binding.count else sampler)
        if names.has_defaults(binding):
            return self._bind(binding, {})
        if binding.used and names.is_argument(binding):
            raise BindingError(f"no value was given for '{binding.name}'")
        return b""

    def _point_to(self, name: str, contents: bytes) -> bytes:
        return _pointer(self._memory.allocate(name, contents, writable=False))

    def _value(self, name: str, binding: Binding, value: object) -> bytes:
        layout = binding.layout or _guess_layout(value, binding.size)
        array = as_array(value)
        if array is not None and _is_raw(value, array, layout, binding.size):
            check_fits(name, array, layout)
            if array.nbytes > max(
                binding.size, layout.size if isinstance(layout, StructLayout) else 0
            ) or (layout is None and array.nbytes != binding.size):
                raise BindingError(
                    f"'{name}' has {binding.size} bytes, but was given {array.nbytes}"
                )
            return array.astype(array.dtype.newbyteorder("="), copy=False).tobytes()
        if layout is None:
            raise BindingError(
                f"the type of '{name}' is not recorded; give its {binding.size} bytes as a NumPy"
                f" value, not {describe(value)}"
            )
        return Packed(name, layout, value, self._upload_pointee).bytes.tobytes()

    def _upload_pointee(self, name: str, array: Array) -> int:
        check_fits(name, array, None)
        return self._transfers.upload(name, array)

    def _upload(self, name: str, binding: Binding, value: object) -> tuple[int, int]:
        """The address and size of a buffer's contents."""
        array = None if isinstance(value, np.number) else as_array(value)
        if array is not None:
            check_fits(name, array, binding.layout)
            return self._transfers.upload(name, array), array.nbytes
        constant = binding.kind is Kind.CONSTANT_BUFFER
        if binding.layout is None or not (constant or isinstance(value, Mapping | list | tuple)):
            raise BindingError(f"'{name}' takes a NumPy array or bytes, not {describe(value)}")
        packed = Packed(name, binding.layout, value, self._upload_pointee)
        restore = packed.unpack if isinstance(value, Mapping) else None
        return self._transfers.upload_converted(name, packed.bytes, [], restore), len(packed.bytes)

    def _global_pointer(self, name: str, binding: Binding, value: object) -> bytes:
        return _pointer(0 if value is None else self._upload(name, binding, value)[0])

    def _local_pointer(self, name: str, binding: Binding, value: object) -> bytes:
        size = value.bytes if isinstance(value, LocalMemory) else None
        if not isinstance(size, int | np.integer) or not 0 <= size < 2**24:
            raise BindingError(
                f"'{name}' is a local pointer and takes lanewise.LocalMemory(bytes),"
                f" not {describe(value)}"
            )
        alignment = min(_LOCAL_ALIGNMENT, max(int(size) & -int(size), 16))
        start = -(-self.lds_bytes // alignment) * alignment
        self.lds_bytes = start + operator.index(size)
        return struct.pack("<I", start)

    def _buffer(self, name: str, binding: Binding, value: object) -> bytes:
        address, size = self._upload(name, binding, value)
        return descriptors.raw_buffer(address, size, self._generation)

    def _image(self, name: str, binding: Binding, value: object) -> bytes:
        usual = Dimension.BUFFER if binding.kind is Kind.TYPED_BUFFER else Dimension.D2
        shape = binding.image or ImageShape(usual)
        texture = upload_texture(name, shape, value, self._transfers, self._generation)
        self._textures[name] = texture
        if binding.kind is Kind.SAMPLED_IMAGE:
            sampler = (value.sampler if isinstance(value, Image) else None) or binding.preset
            padded = texture.descriptor.ljust(IMAGE_DESCRIPTOR_BYTES, b"\0")
            return padded + descriptors.sampler(name, sampler or Sampler(), self._generation)
        if not _is_indirect(binding):
            return texture.descriptor.ljust(DESCRIPTOR_BYTES[binding.kind], b"\0")
        # ROCm's library reads these after the descriptor.
        extra = (texture.format.channel_type[1], texture.format.channel_order[1], texture.width, 0)
        padded = texture.descriptor.ljust(IMAGE_DESCRIPTOR_BYTES, b"\0")
        return self._point_to(f"descriptor of {name}", padded + struct.pack("<4I", *extra))

    def _sampler(self, name: str, binding: Binding, value: object) -> bytes:
        if not _is_indirect(binding):
            return descriptors.sampler(name, value, self._generation)
        # ROCm's library floors the coordinates itself, and relies on the hardware's rounding.
        descriptor = descriptors.sampler(name, value, self._generation, truncate=False)
        return self._point_to(f"descriptor of {name}", descriptor.ljust(32, b"\0"))

    def _printf(self, name: str, binding: Binding, value: object) -> bytes:
        raise BindingError(f"'{name}' is the printf buffer, which Lanewise supplies itself")


_BINDERS: dict[Kind, Callable[[Arguments, str, Binding, object], bytes]] = {
    Kind.VALUE: Arguments._value,
    Kind.POINTER: Arguments._global_pointer,
    Kind.LOCAL_POINTER: Arguments._local_pointer,
    Kind.CONSTANT_BUFFER: Arguments._buffer,
    Kind.STORAGE_BUFFER: Arguments._buffer,
    Kind.TYPED_BUFFER: Arguments._image,
    Kind.IMAGE: Arguments._image,
    Kind.SAMPLED_IMAGE: Arguments._image,
    Kind.SAMPLER: Arguments._sampler,
    Kind.PRINTF: Arguments._printf,
}


def _pointer(address: int) -> bytes:
    return address.to_bytes(POINTER_BYTES, "little")


def _is_indirect(binding: Binding) -> bool:
    """LLVM passes an image or a sampler as a pointer to its descriptor."""
    return binding.count is None and binding.size == POINTER_BYTES


def _sharing_key(binding: Binding) -> object:
    """OpenGL numbers each kind of binding apart."""
    return binding.slot, binding.kind, binding.count is None


def _guess_layout(value: object, size: int) -> Layout | None:
    """The type of a plain number, for an argument of which only the size is recorded."""
    if isinstance(value, np.generic):
        return None
    if isinstance(value, int) and size in (1, 2, 4, 8):
        return ScalarLayout(f"int{8 * size}")
    if isinstance(value, float) and size in (2, 4, 8):
        return ScalarLayout(f"float{8 * size}")
    return None


def _is_raw(value: object, array: Array, layout: Layout | None, size: int) -> bool:
    """Whether a by-value argument is given as its bytes, and not as numbers to convert."""
    if layout is None or array.dtype.kind == "V":
        return True
    if isinstance(value, np.generic):
        return False
    whole_bytes = array.dtype == np.uint8 and array.nbytes == size
    return whole_bytes or isinstance(layout, StructLayout) or not isinstance(value, np.ndarray)
