"""What `render` was asked for: checked, drawn into a fresh frame, and turned upright."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from lanewise.emulator.dispatch import Options
from lanewise.errors import BindingError
from lanewise.interface import Interface, fits_half_floats
from lanewise.runtime.draw import inputs, varyings
from lanewise.runtime.draw.draw import Geometry, Loaded, draw
from lanewise.runtime.draw.frame import Frame
from lanewise.runtime.draw.primitives import TOPOLOGIES
from lanewise.runtime.draw.state import CONVENTIONS, CULLED_FACES, DEPTH_TESTS, Pipeline, choose
from lanewise.runtime.layouts import Array
from lanewise.runtime.packing import describe
from lanewise.runtime.texel_formats import TEXEL_FORMATS, TexelFormat

__all__ = ["Loaded", "Request"]

_LARGEST_SIDE = 16384
_USUAL_FORMATS = {"float": "rgba8", "int": "rgba32i", "uint": "rgba32ui"}
_OTHER_OUTPUTS = ("depth", "instructions")


@dataclass(slots=True)
class Request:
    size: Any
    outputs: list[Any]
    time: float
    vertices: int | None
    indices: Any
    instances: int
    topology: str
    cull: str
    depth_test: str
    clear: Any
    color_formats: Sequence[str]
    convention: str | None

    def __post_init__(self) -> None:
        sides = _numbers(self.size, 2, Integral)
        if not sides or not all(1 <= side <= _LARGEST_SIDE for side in sides):
            raise _wrong("size", f"a width and a height of 1 to {_LARGEST_SIDE}", self.size)
        self.size = int(sides[0]), int(sides[1])
        if not _numbers(self.clear, 4, Real):
            raise _wrong("clear", "four numbers", self.clear)
        if not _numbers([self.time], 1, Real):
            raise _wrong("time", "a number of seconds", self.time)
        for name, count in (("vertices", self.vertices), ("instances", self.instances)):
            is_count = isinstance(count, Integral) and int(count) >= 0
            if not is_count and (count is not None or name == "instances"):
                raise _wrong(name, "a count", count)
        if self.indices is not None:
            self.indices = _index_array(self.indices)
        choose("topology", self.topology, TOPOLOGIES)
        choose("cull mode", self.cull, CULLED_FACES)
        choose("depth test", self.depth_test, DEPTH_TESTS)

    def fulfil(
        self,
        fragment: Loaded,
        vertex: Loaded | None,
        values: Mapping[Any, object],
        options: Options,
    ) -> list[Array]:
        if not isinstance(values, Mapping):
            raise BindingError(f"the bindings must be a dict by name, not {describe(values)}")
        interfaces = [stage[1].kernel.interface for stage in (fragment, vertex) if stage]
        geometry = Geometry(self.vertices, self.indices, self.instances)
        if vertex:
            varyings.check_supplied(interfaces[1], interfaces[0])
        elif self.indices is not None or (self.vertices, self.instances) != (None, 1):
            raise BindingError("vertices, indices and instances need a vertex shader")
        name = self.convention or inputs.convention_of(interfaces)
        convention = choose("convention", name, CONVENTIONS)
        targets = [output for output in self.outputs if not _is_other_output(output)]
        frame = Frame(self.size, {at: self._format(interfaces[0], at) for at in targets})
        frame.clear(self.clear)
        if "instructions" in self.outputs:
            frame.instructions = np.zeros(len(frame.depth), np.int64)
        values = inputs.with_defaults(interfaces, values, self.size, self.time)
        pipeline = Pipeline(convention, self.topology, self.cull, self.depth_test)
        draw(frame, vertex, fragment, inputs.share(interfaces, values), geometry, pipeline, options)
        arrays = (
            frame.shaped(getattr(frame, output)) if isinstance(output, str) else frame.color(output)
            for output in self.outputs
        )
        return [np.ascontiguousarray(a[::-1]) if convention.y_is_up else a for a in arrays]

    def _format(self, fragment: Interface, target: object) -> TexelFormat:
        texels = {varying.location: varying.texel for varying in fragment.outputs}
        if not isinstance(target, int) or target not in texels:
            choices = ", ".join(map(repr, [*sorted(texels), *_OTHER_OUTPUTS]))
            raise BindingError(f"there is no output {describe(target)}; the shader has {choices}")
        formats, texel = self.color_formats, texels[target]
        name = formats[min(target, len(formats) - 1)] if formats else _USUAL_FORMATS[texel]
        form = choose("colour format", name, TEXEL_FORMATS)
        if form.hardware.is_integer == (texel == "float"):
            raise BindingError(f"output {target} is {texel}, which {name} cannot hold")
        if varyings.wiring_of(fragment).packed_colors >> target & 1 and not fits_half_floats(name):
            raise BindingError(
                f"the shader exports output {target} as half floats, which are too coarse for"
                f" {name}; compile it with that colour format"
            )
        return form


def _is_other_output(output: object) -> bool:
    return isinstance(output, str) and output in _OTHER_OUTPUTS


def _numbers(given: Any, count: int, kind: type) -> list[Any]:
    """Empty unless there are `count` finite numbers of that kind."""
    items = list(given) if isinstance(given, list | tuple) or np.ndim(given) == 1 else []
    fit = len(items) == count and all(isinstance(item, kind) for item in items)
    return items if fit and all(abs(item) < 2**63 for item in items) else []


def _index_array(given: Any) -> Array:
    try:
        indices = np.asarray(given).reshape(-1)
    except ValueError:
        indices = np.array([None])
    if len(indices) and not (
        indices.dtype.kind in "iu" and 0 <= indices.min() <= indices.max() < 2**32
    ):
        raise _wrong("indices", "unsigned 32-bit integers", given)
    return indices.astype(np.int64)


def _wrong(name: str, wanted: str, given: object) -> BindingError:
    return BindingError(f"{name} takes {wanted}, not {describe(given)}")
