"""Shares the caller's values out between the two stages, and adds those that have a default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.errors import BindingError
from lanewise.interface import ATTRIBUTE_RING_BINDING, Binding, Dimension, Interface, Sampler
from lanewise.runtime import names
from lanewise.runtime.images import image_axes
from lanewise.runtime.layouts import Array
from lanewise.runtime.packing import describe
from lanewise.runtime.values import Image

_FRAMES_PER_SECOND = 60
_CHANNELS = tuple(f"iChannel{number}" for number in range(4))
_ATTRIBUTE_TYPES = {"int": np.int32, "uint": np.uint32}


def without_ring(interface: Interface) -> Interface:
    """The launch itself supplies the attribute ring."""
    return replace(
        interface, bindings=[b for b in interface.bindings if b.name != ATTRIBUTE_RING_BINDING]
    )


def share(interfaces: Sequence[Interface], values: Mapping[Any, object]) -> list[dict[str, object]]:
    """For each stage, the values whose names it knows."""
    known = [names.known(without_ring(interface)) for interface in interfaces]
    for key in values:
        if not any(key in stage for stage in known):
            raise _unknown(interfaces, key)
    shares = [{key: value for key, value in values.items() if key in stage} for stage in known]
    for interface, own, places in zip(interfaces, shares, known, strict=True):
        for key, value in own.items():
            binding = interface.bindings[places[key].position]
            if binding.attribute is not None:
                own[key] = _attribute(binding, value)
    return shares


def stage_with(interfaces: Sequence[Interface], name: str) -> Interface:
    """The first stage that has a binding of this name, or the array that it is an element of."""
    for key in (name, name.rpartition("[")[0]):
        for interface in interfaces:
            if key in names.known(interface):
                return interface
    raise _unknown(interfaces, name)


def convention_of(interfaces: Sequence[Interface]) -> str:
    """A GLSL shader counts as Vulkan's for want of any sign, so the other stage may know better."""
    found = (interface.wiring.convention for interface in interfaces if interface.wiring)
    return next((name for name in found if name != "vulkan"), "vulkan")


def vertex_count(vertex: Interface, values: Mapping[str, object]) -> int | None:
    """How many vertices the attributes describe, if there are any."""
    places = names.known(vertex)
    counts = {
        key: len(value.data if isinstance(value, Image) else value)  # type: ignore[arg-type]
        for key, value in values.items()
        if vertex.bindings[places[key].position].attribute is not None
    }
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"'{name}' has {count}" for name, count in counts.items())
        raise BindingError(f"every attribute needs a row for each vertex, but {listed}")
    return next(iter(counts.values()), None)


def with_defaults(
    interfaces: Sequence[Interface],
    values: Mapping[Any, object],
    size: tuple[int, int],
    time: float,
) -> dict[Any, object]:
    """Shadertoy's inputs, where the caller has left them out."""
    known = [(interface, names.known(interface)) for interface in interfaces]
    completed = dict(values)
    for interface, places in known:
        for name in _CHANNELS:
            if name in places:
                binding = interface.bindings[places[name].position]
                completed[name] = _channel(binding, values.get(name))
    defaults = {
        "iResolution": (*size, 1),
        **dict.fromkeys(("iTime", "iGlobalTime"), time),
        "iTimeDelta": 1 / _FRAMES_PER_SECOND,
        "iFrameRate": _FRAMES_PER_SECOND,
        "iFrame": int(time * _FRAMES_PER_SECOND) % 2**31,
        "iChannelTime": [time] * 4,
        "iChannelResolution": [_resolution(completed.get(name)) for name in _CHANNELS],
        "iMouse": [0] * 4,
        "iDate": (2000, 0, 1, time),
        "iSampleRate": 44100,
    }
    for interface, places in known:
        given = {places[key] for key in values if key in places}
        for name, default in defaults.items():
            place = places.get(name)
            if place and given.isdisjoint((place, names.Place(place.position))):
                completed[name] = _fitted(interface.bindings[place.position], name, default)
    return completed


def _unknown(interfaces: Sequence[Interface], key: object) -> BindingError:
    short = (name for each in interfaces for name in names.known(each) if "." not in name)
    return names.unknown_name("the draw has no binding", key, short)


def _attribute(binding: Binding, value: object) -> object:
    """Lists, and NumPy's default types, become what the shader declares."""
    if isinstance(value, Image):
        return value
    wanted = _ATTRIBUTE_TYPES.get(binding.image.texel if binding.image else "", np.float32)
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.array(None)
    kinds = "iuf" if wanted is np.float32 else "iu"
    if array.dtype.kind not in kinds or array.ndim not in (1, 2):
        raise BindingError(
            f"the attribute '{binding.name}' takes {np.dtype(wanted)} in a row for each vertex,"
            f" not {describe(value)}"
        )
    array = array.astype(wanted) if array.itemsize == 8 else array
    return array if array.ndim == 2 else array[:, None]


def _channel(binding: Binding, value: object) -> object:
    """As on the site, a channel repeats, and one with no texture is black."""
    if value is None and binding.image is not None:
        shape = [6 if axis == "faces" else 1 for axis in image_axes(binding.image)]
        value = np.zeros((*shape, 3), np.uint8)
    repeats = binding.image is not None and binding.image.dimension is not Dimension.CUBE
    if isinstance(value, np.ndarray) and repeats:
        return Image(value, sampler=Sampler(address="repeat"))
    return value


def _resolution(channel: object) -> tuple[int, int, int]:
    data = channel.data if isinstance(channel, Image) else channel
    first: Array = data[0] if isinstance(data, list | tuple) and data else data  # type: ignore[assignment]
    height, width = (*getattr(first, "shape", ()), 1, 1)[:2]
    return width, height, 1


def _fitted(binding: Binding, name: str, default: object) -> object:
    """Shaders that declare `iResolution` themselves often make it a vec2."""
    members = getattr(binding.layout, "members", ())
    count = next((getattr(m.layout, "count", None) for m in members if m.name == name), None)
    return default[:count] if isinstance(default, tuple) else default
