"""The commands of a .shader_test that draw. The rest are those of the compute runner."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np

import lanewise
from conformance import executors
from conformance.compute_format import ShaderTest
from conformance.compute_script import Array, Script, ScriptError, command, words_of
from conformance.graphics_format import DrawTest
from conformance.opencl_format import parse_numbers
from lanewise.api.shader import interface_of
from lanewise.emulator.dispatch import Options
from lanewise.interface import ArrayLayout, Binding, Layout, StructLayout
from lanewise.runtime.draw.draw import Geometry, draw
from lanewise.runtime.draw.frame import Frame
from lanewise.runtime.draw.inputs import without_ring
from lanewise.runtime.draw.state import CONVENTIONS, Box, Pipeline
from lanewise.runtime.layouts import extent, scalar_types
from lanewise.runtime.packing import Packed
from lanewise.runtime.texel_formats import TEXEL_FORMATS

_WINDOW, _SMALL_WINDOW = (250, 250), (16, 16)
_DEPENDS_ON_SIZE = r"gl_FragCoord|gl_Point|dFd|fwidth|sampler"
_PLACES_PIXELS = r"^(ortho|relative|draw rect ortho|probe (?!all))"
_TOPOLOGIES = {
    "TRIANGLES": "triangles",
    "TRIANGLE_STRIP": "triangle_strip",
    "TRIANGLE_FAN": "triangle_fan",
    "QUADS": "triangles",
    "LINES": "lines",
    "POINTS": "points",
}
_ATTRIBUTE_TYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32}
_COMPARISONS = {"lequal": "less_equal", "gequal": "greater_equal", "notequal": "not_equal"}
_INCOMPLETE_TEXTURE = np.array([[[0, 0, 0, 255]]], np.uint8)


class DrawScript(Script):
    def __init__(self, test: DrawTest, fragment: lanewise.Shader, vertex: lanewise.Shader) -> None:
        super().__init__(ShaderTest("", test.commands), fragment)
        self.stages = vertex, fragment
        self.vertex_data = _read_vertex_data(test.vertex_data)
        self.size = test.size or _window_for(test)
        self.frame = Frame(self.size, {0: TEXEL_FORMATS["rgba8"]})
        self.framebuffer = self.frame.color(0)
        self.scissor = _probed_box(test.commands, self.size)
        self.clip_distances = 0
        self.color = [1.0] * 4
        self.bindings = [b for s in self.stages for b in without_ring(interface_of(s)).bindings]
        self.blocks = {
            id(binding): _initial_block(binding.layout)
            for binding in self.bindings
            if isinstance(binding.layout, StructLayout)
        }

    @command(r"hint \w+ \w+|shade model smooth|texparameter \w+ depth_mode luminance")
    def _already_so(self) -> None:
        """A hint may be ignored, and the others are OpenGL's defaults."""

    def _uniform(self, name: str, values: str) -> None:
        """Each stage has its own copy. A name is a path, such as `lights[1].color`."""
        super()._uniform(name, values)
        for binding in self.bindings:
            found = _locate(binding.layout, name) if id(binding) in self.blocks else None
            if found:
                offset, layout = found
                numbers = _parse_values(values.split(), scalar_types(layout)[0])
                while (
                    isinstance(layout, ArrayLayout) and _count(layout.element) >= len(numbers) > 1
                ):
                    layout = layout.element  # An array's name stands for its first element.
                numbers = np.pad(numbers, (0, _count(layout)))
                data = Packed(name, layout, numbers[: _count(layout)], lambda *_: 0).bytes
                self.blocks[id(binding)][offset : offset + len(data)] = data

    @command(r"ortho(?: (.+))?")
    def _ortho(self, planes: str | None) -> None:
        left, right, bottom, top = _floats(planes) if planes else (0, self.size[0], 0, self.size[1])
        scale, centre = (right - left, top - bottom, -2), (right + left, top + bottom, 0)
        matrix = np.diag([*(2 / np.array(scale)), 1])
        matrix[3, :3] = -np.array(centre) / scale
        for name in ("gl_ProjectionMatrix", "gl_ModelViewProjectionMatrix"):
            self._uniform(name, " ".join(map(str, matrix.reshape(-1))))

    @command(r"frustum (.+)")
    def _frustum(self, planes: str) -> None:
        left, right, bottom, top, near, far = _floats(planes)
        width, height, depth = right - left, top - bottom, far - near
        matrix = np.diag([2 * near / width, 2 * near / height, 0, 0])
        matrix[2] = (right + left) / width, (top + bottom) / height, -(far + near) / depth, -1
        matrix[3, 2] = -2 * far * near / depth
        for name in ("gl_ProjectionMatrix", "gl_ModelViewProjectionMatrix"):
            self._uniform(name, " ".join(map(str, matrix.reshape(-1))))

    @command(r"(enable|disable) GL_CLIP_PLANE#")
    def _clip_distance(self, action: str, number: str) -> None:
        bit = 1 << int(number)
        self.clip_distances = self.clip_distances & ~bit | bit * (action == "enable")

    @command(r"color (.+)")
    def _set_color(self, color: str) -> None:
        self.color = _floats(color)

    @command(r"tolerance (.+)")
    def _set_tolerance(self, tolerances: str) -> None:
        self.tolerance = np.array(_floats(tolerances))

    @command(r"texture checkerboard # 0 # # (.+)")
    def _checkerboard(self, unit: str, width: str, height: str, colours: str) -> None:
        y, x = np.indices((int(height), int(width)))
        is_white = (x // (int(width) // 2) ^ y // (int(height) // 2)) & 1
        texels = np.rint(np.reshape(_floats(colours), (2, 4)) * 255).astype(np.uint8)
        self._set_texture(unit, texels[is_white])

    @command(r"texture shadow(?:1D # #|2D # # #)")
    def _depth_ramp(self, *numbers: str | None) -> None:
        unit, width, *height = (number for number in numbers if number is not None)
        ramp = np.linspace(0, 1, int(width), dtype=np.float32)
        self._set_texture(unit, np.tile(ramp, (*map(int, height), 1)))
        self._set_sampler(compare="greater")

    @command(r"texparameter \w+ compare_func (\w+)")
    def _comparison(self, function: str) -> None:
        self._set_sampler(compare=_COMPARISONS.get(function, function))

    @command(r"texparameter \w+ (?:min|mag) nearest(?:_mipmap_(nearest|linear))?")
    def _filter(self, between_levels: str | None) -> None:
        if between_levels:
            self._set_sampler(mip_filter=between_levels)

    def _set_sampler(self, **fields: str) -> None:
        texture = self.textures[self.active_unit]
        sampler = replace(texture.sampler, **fields)
        self.textures[self.active_unit] = replace(texture, sampler=sampler)

    @command(r"draw rect (ortho |tex )?(.+)")
    def _draw_rectangle(self, form: str | None, numbers: str) -> None:
        place, texture = np.split(np.array(_floats(numbers)), [4])
        if form == "ortho ":
            place = 2 * place / (self.size * 2) - (1, 1, 0, 0)
        attributes = dict.fromkeys(("gl_Vertex", "piglit_vertex"), _corners(place))
        if len(texture):
            attributes |= dict.fromkeys(("gl_MultiTexCoord0", "piglit_texcoord"), _corners(texture))
        names = [binding.name for binding in self.bindings if binding.attribute is not None]
        if names and attributes.keys().isdisjoint(names):  # The position is attribute 0.
            attributes[names[0]] = attributes["gl_Vertex"]
        self._draw("triangle_strip", attributes, np.arange(4))

    @command(r"draw arrays GL_(\w+) # #")
    def _draw_arrays(self, mode: str, first: str, count: str) -> None:
        if mode not in _TOPOLOGIES:
            raise ScriptError(f"there is no topology for GL_{mode}")
        indices = int(first) + np.arange(int(count))
        if mode == "QUADS":
            indices = indices.reshape(-1, 4)[:, [0, 1, 3, 1, 2, 3]].reshape(-1)
        self._draw(_TOPOLOGIES[mode], self.vertex_data, indices)

    def _draw(self, topology: str, attributes: dict[str, Array], indices: Array) -> None:
        count = len(next(iter(attributes.values()))) if attributes else indices.max() + 1
        values = [
            {
                binding.name: self._attribute(binding, attributes, count)
                if binding.attribute is not None
                else self._value(binding)
                for binding in without_ring(interface_of(stage)).bindings
                if binding.used
            }
            for stage in self.stages
        ]
        state = Pipeline(
            CONVENTIONS["opengl"], topology, "none", "always", self.clip_distances, self.scissor
        )
        vertex, fragment = (stage._loaded for stage in self.stages)

        def draw_into(targets: Any, executor: str) -> None:
            (frame, shares), options = targets, Options(executor=executor)
            draw(frame, vertex, fragment, shares, Geometry(indices=indices), state, options)

        executors.execute(draw_into, (self.frame, values[::-1]))

    def _attribute(self, binding: Binding, arrays: dict[str, Array], count: int) -> Array:
        assert binding.image is not None
        constant = self.color if binding.name == "gl_Color" else [0, 0, 0, 1]
        dtype = _ATTRIBUTE_TYPES[binding.image.texel]
        return arrays.get(binding.name, np.tile(np.array(constant, dtype), (count, 1)))

    def _value(self, binding: Binding) -> object:
        if binding.image is None:
            return self.blocks[id(binding)]
        if binding.count is None:
            return self._texture(binding.name)
        return [self._texture(f"{binding.name}[{index}]") for index in range(binding.count)]

    def _texture(self, name: str) -> object:
        return self.textures.get(int(self.uniforms.get(name, ["0"])[0]), _INCOMPLETE_TEXTURE)

    @command(r"probe rect (rgba?) # # # # (.+)")
    def _probe_rectangle(self, channels: str, *rest: str) -> None:
        x, y, width, height = map(int, rest[:4])
        pixels = self.framebuffer[y : y + height, x : x + width]
        self._check_colour(f"a pixel of the rectangle at ({x}, {y})", pixels, channels, rest[4])

    @command(r"relative probe (rgba?) (\S+) (\S+) (.+)")
    def _probe_relative(self, channels: str, x: str, y: str, colour: str) -> None:
        column, row = _relative(x, y, self.size)
        self._probe_pixel(channels, str(column), str(row), colour)

    @command(r"probe warn all (rgba?) (.+)")
    def _probe_warning(self, channels: str, colour: str) -> None:
        """Piglit only warns of a mismatch here. This runner fails."""
        self._probe_all(channels, colour)


def _floats(text: str) -> list[float]:
    return [float(word) for word in text.split()]


def _corners(rectangle: Array) -> Array:
    x, y, width, height = rectangle
    return np.array([[x, y], [x + width, y], [x, y + height], [x + width, y + height]], np.float32)


def _relative(x: str, y: str, size: tuple[int, int]) -> tuple[int, int]:
    column, row = (
        min(int(np.float32(at) * np.float32(n)), n - 1) for at, n in zip((x, y), size, strict=True)
    )
    return column, row


def _window_for(test: DrawTest) -> tuple[int, int]:
    """Where every pixel must have one colour and none knows its place, few pixels will do."""
    places = any(re.search(_PLACES_PIXELS, line) for line in test.commands)
    return _WINDOW if places or re.search(_DEPENDS_ON_SIZE, test.code) else _SMALL_WINDOW


def _probed_box(commands: list[str], size: tuple[int, int]) -> Box | None:
    """Pixels that no probe reads need not be shaded."""
    boxes = []
    for line in map(words_of, commands):
        if found := re.match(r"probe (?:rect rgba? (\d+ \d+) (\d+ \d+)|rgba? (\d+ \d+))", line):
            x, y, width, height = map(int, f"{found[1] or found[3]} {found[2] or '1 1'}".split())
        elif found := re.match(r"relative probe rgba? (\S+) (\S+)", line):
            x, y, width, height = *_relative(found[1], found[2], size), 1, 1
        elif "probe" in line:
            return None
        else:
            continue
        boxes.append((x, y, x + width, y + height))
    return Box(*np.min(boxes, 0)[:2], *np.max(boxes, 0)[2:]) if boxes else None


def _read_vertex_data(rows: list[list[str]]) -> dict[str, Array]:
    attributes, first = {}, 0
    for heading in rows[0] if rows else ():
        name, kind, width = heading.split("/")
        words = [word for row in rows[1:] for word in row[first : first + int(width)]]
        attributes[name] = _parse_values(words, np.dtype(_ATTRIBUTE_TYPES[kind])).reshape(
            -1, int(width)
        )
        first += int(width)
    return attributes


def _parse_values(words: list[str], dtype: np.dtype) -> Array:
    """A float in hexadecimal is given by its bits."""
    if dtype.kind != "f":
        return parse_numbers([word.partition(".")[0] for word in words], dtype)
    bits = np.dtype(f"u{dtype.itemsize}")
    return np.concatenate(
        [
            parse_numbers([word], bits).view(dtype)
            if word.startswith("0x")
            else parse_numbers([word.removesuffix("f") if "." in word else word], dtype)
            for word in words
        ]
    )


def _initial_block(layout: StructLayout) -> Array:
    block = np.zeros(max(layout.size, extent(layout)) // 4 + 4, np.uint32)
    for member in layout.members:
        block[member.offset // 4 :][: len(member.initial)] = member.initial
    return block.view(np.uint8)


def _locate(layout: Layout | None, path: str) -> tuple[int, Layout] | None:
    offset = 0
    for step in re.findall(r"\w+", path):
        if isinstance(layout, ArrayLayout) and step.isdecimal():
            offset, layout = offset + int(step) * layout.stride, layout.element
            continue
        members = layout.members if isinstance(layout, StructLayout) else ()
        member = next((member for member in members if member.name == step), None)
        if member is None:
            return None
        offset, layout = offset + member.offset, member.layout
    return (offset, layout) if layout else None


def _count(layout: Layout) -> int:
    return layout.count * _count(layout.element) if isinstance(layout, ArrayLayout) else 1
