"""Turn arrays into images and typed buffers on the GPU."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lanewise.emulator.texture.descriptors import (
    Dim,
)
from lanewise.emulator.texture.formats import Numeric
from lanewise.errors import BindingError
from lanewise.interface import Dimension, ImageShape
from lanewise.runtime import descriptors
from lanewise.runtime.layouts import Array, as_array
from lanewise.runtime.names import unknown_name
from lanewise.runtime.packing import describe
from lanewise.runtime.texel_formats import TEXEL_FORMATS, TexelFormat, infer_format
from lanewise.runtime.transfers import Transfers, check_size
from lanewise.runtime.values import Image

_AXES = {
    Dimension.BUFFER: ("texels",),
    Dimension.D1: ("width",),
    Dimension.D2: ("height", "width"),
    Dimension.D3: ("depth", "height", "width"),
    Dimension.CUBE: ("faces", "height", "width"),
}
_LIMITS = {"width": 16384, "height": 16384, "depth": 8192, "layers": 8192, "faces": 8192}


@dataclass(frozen=True, slots=True)
class Texture:
    descriptor: bytes
    format: TexelFormat
    width: int


def upload_texture(
    name: str, shape: ImageShape, value: object, transfers: Transfers, generation: int
) -> Texture:
    image = value if isinstance(value, Image) else Image(value)
    axes = image_axes(shape)
    levels = _levels(name, image.data)
    form = _choose_format(name, shape, image.format, levels[0], len(axes))
    levels = [_with_channels(name, level, form, axes) for level in levels]
    sizes = dict(zip(axes, levels[0].shape, strict=False))
    _check_sizes(name, sizes, levels)
    address = _upload_levels(name, levels, form, transfers)
    if shape.dimension is Dimension.BUFFER:
        if form.hardware.numeric is Numeric.SRGB:
            raise BindingError(f"'{name}' is a typed buffer, which cannot have an sRGB format")
        descriptor = descriptors.typed_buffer(address, sizes["texels"], form, generation)
        return Texture(descriptor, form, sizes["texels"])
    descriptor = descriptors.image(address, _dim(shape), sizes, len(levels), form, generation)
    return Texture(descriptor, form, sizes["width"])


def image_axes(shape: ImageShape) -> tuple[str, ...]:
    """The axes of an array for this kind of image, before its channels."""
    layers = ("layers",) if shape.arrayed and shape.dimension is not Dimension.CUBE else ()
    return layers + _AXES[shape.dimension] + (("samples",) if shape.multisampled else ())


def _dim(shape: ImageShape) -> Dim:
    if shape.dimension is Dimension.CUBE:
        return Dim.CUBE
    parts = [shape.dimension.name, "MSAA" * shape.multisampled, "ARRAY" * shape.arrayed]
    return Dim["_".join(filter(None, parts))]


def _levels(name: str, data: object) -> list[Array]:
    given = data if isinstance(data, list | tuple) and data else [data]
    levels = [level for level in map(as_array, given) if level is not None and level.ndim]
    if len(levels) != len(given):
        raise BindingError(f"'{name}' takes an array or a lanewise.Image, not {describe(data)}")
    return levels


def _choose_format(
    name: str, shape: ImageShape, requested: str | None, array: Array, rank: int
) -> TexelFormat:
    """What the caller names; else what the shader declares, if the array fits; else the array's."""
    if requested is not None and requested not in TEXEL_FORMATS:
        raise unknown_name(f"for '{name}' there is no format", requested, TEXEL_FORMATS)
    form = TEXEL_FORMATS.get(requested or shape.format)
    channels = array.shape[-1] if array.ndim > rank else 1
    flat_buffer = shape.dimension is Dimension.BUFFER and array.ndim == 1
    fits = form is not None and (
        (flat_buffer and (array.dtype == np.uint8 or _same_type(array, form)))
        or (_same_type(array, form) and channels == form.channels)
    )
    if not requested and not fits:
        form = infer_format(array.dtype, channels, shape.texel)
    if form is None and not 1 <= channels <= 4:
        raise _wrong_shape(name, array, image_axes(shape))
    if form is None or (shape.texel and form.hardware.is_integer == (shape.texel == "float")):
        usual = {"int": "int32", "uint": "uint32"}.get(shape.texel, "float32")
        raise BindingError(
            f"'{name}' holds {shape.texel or 'image'} texels, which {requested or array.dtype.name}"
            f" cannot supply; use {usual}, for example"
        )
    return form


def _same_type(array: Array, form: TexelFormat) -> bool:
    return (array.dtype.kind, array.itemsize) == (form.dtype.kind, form.dtype.itemsize)


def _with_channels(name: str, array: Array, form: TexelFormat, axes: tuple[str, ...]) -> Array:
    """A view with one axis more than the image has, which spans a texel."""
    if not _same_type(array, form) and array.dtype != np.uint8:
        raise BindingError(
            f"format {form.name} of '{name}' needs an array of {form.dtype}, not {array.dtype.name}"
        )
    items = form.hardware.size // array.itemsize
    if axes == ("texels",) and array.ndim == 1 and len(array) % items == 0:
        return array.reshape(-1, items)
    shaped = array[..., None] if array.ndim == len(axes) else array
    lacks_alpha = (shaped.shape[-1], form.channels) == (3, 4) and _same_type(array, form)
    if shaped.ndim != len(axes) + 1 or not (shaped.shape[-1] == items or lacks_alpha):
        raise _wrong_shape(name, array, axes)
    return shaped


def _wrong_shape(name: str, array: Array, axes: tuple[str, ...]) -> BindingError:
    return BindingError(
        f"'{name}' needs an array of shape ({', '.join(axes)}, channels), with as many channels"
        f" as its format has, but was given {array.shape}"
    )


def _check_sizes(name: str, sizes: dict[str, int], levels: list[Array]) -> None:
    check_size(name, sum(level.nbytes for level in levels))
    for axis, limit in _LIMITS.items():
        if not 1 <= sizes.get(axis, 1) <= limit:
            raise BindingError(f"the {axis} of '{name}' is {sizes[axis]}; it must be 1 to {limit}")
    if "faces" in sizes and (sizes["faces"] % 6 or sizes["width"] != sizes["height"]):
        raise BindingError(f"the cube map '{name}' needs six square faces for each cube")
    if sizes.get("samples", 1) not in (1, 2, 4, 8, 16):
        raise BindingError(f"'{name}' needs 1, 2, 4, 8 or 16 samples, not {sizes['samples']}")
    halving = [axis for axis in sizes if axis in ("width", "height", "depth")]
    longest = 1 if "samples" in sizes else max((sizes[axis] for axis in halving), default=1)
    if len(levels) > longest.bit_length():
        raise BindingError(f"'{name}' can have {longest.bit_length()} levels, not {len(levels)}")
    for number, level in enumerate(levels[1:], 1):
        shape = [
            max(size >> number, 1) if axis in halving else size for axis, size in sizes.items()
        ]
        if level.shape != (*shape, levels[0].shape[-1]) or level.dtype != levels[0].dtype:
            raise BindingError(
                f"level {number} of '{name}' must have the size {tuple(shape)} and the first"
                f" level's type and channels, but is {describe(level)}"
            )


def _upload_levels(name: str, levels: list[Array], form: TexelFormat, transfers: Transfers) -> int:
    channels = levels[0].shape[-1]
    dtype = levels[0].dtype.newbyteorder("=")
    items = form.hardware.size // dtype.itemsize
    if len(levels) == 1 and channels == items:
        return transfers.upload(name, levels[0])
    counts = [math.prod(level.shape[:-1]) for level in levels]
    normalized = dtype.kind != "f" and not form.hardware.is_integer
    texels = np.full((sum(counts), items), np.iinfo(dtype).max if normalized else 1, dtype)
    texels[:, :channels] = np.concatenate([level.reshape(-1, channels) for level in levels])

    def restore(contents: Array) -> None:
        parts = np.split(contents.view(dtype).reshape(-1, items), np.cumsum(counts))
        for level, part in zip(levels, parts, strict=False):
            level[...] = part[:, :channels].reshape(level.shape)

    return transfers.upload_converted(name, texels.reshape(-1).view(np.uint8), levels, restore)
