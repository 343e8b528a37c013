"""The descriptors that a driver would write, for any generation."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from lanewise.emulator.texture.descriptors import (
    IMAGE_ALIGNMENT,
    Bounds,
    BufferDescriptor,
    Dim,
    ImageDescriptor,
    MipFilter,
    SamplerDescriptor,
    Wrap,
    join_swizzle,
)
from lanewise.emulator.texture.numbering import numbers
from lanewise.errors import BindingError
from lanewise.interface import Sampler
from lanewise.runtime.names import unknown_name
from lanewise.runtime.packing import describe
from lanewise.runtime.texel_formats import TEXEL_FORMATS, TexelFormat

_FILTERS = {"nearest": 0, "linear": 1}
_MIP_FILTERS = {"none": MipFilter.NONE, "nearest": MipFilter.NEAREST, "linear": MipFilter.LINEAR}
_WRAPS = {"clamp": Wrap.EDGE, "repeat": Wrap.REPEAT, "mirror": Wrap.MIRROR, "border": Wrap.BORDER}
_BORDERS = {"transparent_black": 0, "opaque_black": 1, "opaque_white": 2}
_COMPARES = {
    "never": 0,
    "less": 1,
    "equal": 2,
    "less_equal": 3,
    "greater": 4,
    "not_equal": 5,
    "greater_equal": 6,
    "always": 7,
}

T = TypeVar("T")


def raw_buffer(address: int, size: int, generation: int) -> bytes:
    number = numbers(generation)[TEXEL_FORMATS["r32f"].hardware]
    return BufferDescriptor(base=address, records=size, **number._asdict()).pack(generation)


def typed_buffer(address: int, texels: int, form: TexelFormat, generation: int) -> bytes:
    descriptor = BufferDescriptor(
        base=address,
        stride=form.hardware.size,
        records=texels,
        swizzle=join_swizzle(form.swizzle),
        oob_select=Bounds.INDEX_AND_OFFSET,
        **numbers(generation)[form.hardware]._asdict(),
    )
    if descriptor.bounds(generation) is Bounds.RAW:
        descriptor = replace(descriptor, records=texels * descriptor.stride)
    return descriptor.pack(generation)


def image(
    address: int, dim: Dim, sizes: dict[str, int], levels: int, form: TexelFormat, generation: int
) -> bytes:
    last_level = sizes["samples"].bit_length() - 1 if "samples" in sizes else levels - 1
    layers = sizes.get("layers") or sizes.get("faces", 1)
    counts_cubes = dim is Dim.CUBE and generation < 9
    descriptor = ImageDescriptor(
        base_page=address // IMAGE_ALIGNMENT,
        last_x=sizes["width"] - 1,
        last_pitch=sizes["width"] - 1,
        last_y=sizes.get("height", 1) - 1,
        last_z=sizes.get("depth", layers // 6 if counts_cubes else layers) - 1,
        last_layer=layers - 1,
        swizzle=join_swizzle(form.swizzle),
        last_level=last_level,
        max_mip=last_level,
        type=8 + dim,
        **numbers(generation)[form.hardware]._asdict(),
    )
    return descriptor.pack(generation)


def sampler(name: str, state: object, generation: int, truncate: bool = True) -> bytes:
    if not isinstance(state, Sampler):
        raise BindingError(f"'{name}' takes a lanewise.Sampler, not {describe(state)}")

    def choose(field: str, choices: dict[str, T]) -> T:
        setting = getattr(state, field)
        if not isinstance(setting, str) or setting not in choices:
            raise unknown_name(f"the sampler '{name}' has no {field}", setting, choices)
        return choices[setting]

    wrap, linear = choose("address", _WRAPS), choose("filter", _FILTERS)
    descriptor = SamplerDescriptor(
        wrap_x=wrap,
        wrap_y=wrap,
        wrap_z=wrap,
        compare=choose("compare", _COMPARES),
        unnormalized=not state.normalized,
        truncate=truncate,
        mag_linear=linear,
        min_linear=linear,
        mip_filter=choose("mip_filter", _MIP_FILTERS),
        border=choose("border", _BORDERS),
    )
    return descriptor.pack(generation)
