"""Follow the commands of a .shader_test: just enough of OpenGL's state, kept in NumPy arrays."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lanewise
from conformance import executors
from conformance.compute_format import ShaderTest
from conformance.harness import WrongAnswerError
from conformance.opencl_format import parse_numbers
from lanewise.api.shader import interface_of
from lanewise.interface import Binding, Kind, Layout, Member, ScalarLayout, StructLayout
from lanewise.runtime.layouts import scalar_types

Array = NDArray[Any]

_COLOURS = np.array([[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [255] * 4], np.uint8)
_COLOUR_TOLERANCE = 3 / 256
_NEAREST = lanewise.Sampler(filter="nearest", mip_filter="nearest")
_WRAPS = {"clamp_to_border": "border", "clamp_to_edge": "clamp", "repeat": "repeat"}
_BORDERS = {"0 0 0 0": "transparent_black", "0 0 0 1": "opaque_black", "1 1 1 1": "opaque_white"}
_SCALARS = {"int": "i4", "uint": "u4", "int64": "i8", "uint64": "u8", "float": "f4", "double": "f8"}
_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_COMMANDS: list[tuple[re.Pattern[str], str]] = []  # With the names of their methods.


class ScriptError(Exception):
    """The test asks for something that this runner cannot do."""


def command(pattern: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """In `pattern`, # stands for a whole number."""

    def register(method: Callable[..., None]) -> Callable[..., None]:
        _COMMANDS.append((re.compile(pattern.replace("#", r"(\d+)")), method.__name__))
        return method

    return register


def words_of(line: str) -> str:
    return " ".join(re.sub(r"[(),;]", " ", line).split())


class Script:
    def __init__(self, test: ShaderTest, shader: lanewise.Shader) -> None:
        self.shader = shader
        self.bindings = interface_of(shader).bindings
        self.counter_places = test.counters()
        self.units = test.units()
        self.uniforms: dict[str, list[str]] = {}
        self.storage: dict[int, Array] = {}
        self.counters: dict[int, Array] = {}
        self.textures: dict[int, lanewise.Image] = {}
        self.active_unit = 0
        self.framebuffer: Array = np.zeros((1, 1, 4), np.uint8)
        self.clear_colour: Array = np.zeros(4)
        self.tolerance: Array = np.full(4, _COLOUR_TOLERANCE)

    def follow(self, line: str) -> None:
        words = words_of(line)
        for pattern, method in _COMMANDS:
            if (match := pattern.fullmatch(words)) and hasattr(self, method):
                getattr(self, method)(*match.groups())
                return
        raise ScriptError(f"unknown command: {line}")

    @command(r"link success|memory barrier .*|(?:resident )?image texture \d+ \w+")
    def _nothing_to_do(self) -> None:
        """The shader has compiled, every launch is complete, and an image is its texture."""

    @command(r"verify program_query .*")
    def _query(self) -> None:
        raise ScriptError("OpenGL's program queries have no counterpart")

    @command(r"uniform \w+ (\S+) (.+)")
    def _uniform(self, name: str, values: str) -> None:
        self.uniforms[name] = values.split()

    @command(r"ssbo # #")
    def _storage_buffer(self, index: str, size: str) -> None:
        self.storage[int(index)] = np.zeros(int(size), np.uint8)

    @command(r"ssbo # subdata (\w+) # (\S+)")
    def _storage_data(self, index: str, scalar: str, offset: str, value: str) -> None:
        data = parse_numbers([value], np.dtype(_SCALARS[scalar])).view(np.uint8)
        self.storage[int(index)][int(offset) : int(offset) + len(data)] = data

    @command(r"atomic (?:counters|counter buffer #) #")
    def _counter_buffer(self, index: str | None, count: str) -> None:
        self.counters[int(index or 0)] = np.zeros(int(count), np.uint32)

    @command(r"atomic counter # # #")
    def _counter_data(self, index: str, counter: str, value: str) -> None:
        self.counters[int(index)][int(counter)] = int(value)

    @command(r"texture rgbw # # #(?: GL_RGBA8)?")
    def _quadrants(self, unit: str, width: str, height: str) -> None:
        y, x = np.indices((int(height), int(width)))
        self._set_texture(unit, _COLOURS[(x >= int(width) // 2) + 2 * (y >= int(height) // 2)])

    @command(r"texture miptree #(?: 8 8)?")
    def _miptree(self, unit: str) -> None:
        sizes = zip((8, 4, 2, 1), _COLOURS, strict=True)
        self._set_texture(unit, [np.tile(colour, (size, size, 1)) for size, colour in sizes])

    @command(r"texture integer # # # # # GL_R32I")
    def _integers(self, unit: str, width: str, height: str, step: str, first: str) -> None:
        y, x = np.indices((int(height), int(width)), np.int32)
        self._set_texture(unit, int(first) + y * int(step) + x)

    def _set_texture(self, unit: str, data: object) -> None:
        self.active_unit = int(unit)
        self.textures[self.active_unit] = lanewise.Image(data, sampler=_NEAREST)

    @command(r"texparameter 2D (wrap_[st]|border_color) (.+)")
    def _texture_parameter(self, parameter: str, value: str) -> None:
        texture = self.textures[self.active_unit]
        assert texture.sampler is not None
        if parameter != "border_color":
            sampler = replace(texture.sampler, address=_WRAPS[value])
        elif (colour := " ".join(f"{float(word):g}" for word in value.split())) in _BORDERS:
            sampler = replace(texture.sampler, border=_BORDERS[colour])
        else:
            raise ScriptError("a sampler's border can only be black or white")
        self.textures[self.active_unit] = replace(texture, sampler=sampler)

    @command(r"fb tex 2d #")
    def _set_framebuffer(self, unit: str) -> None:
        self.framebuffer = self.textures[int(unit)].data

    @command(r"clear color (.+)")
    def _set_clear_colour(self, colour: str) -> None:
        self.clear_colour = np.array(colour.split(), float)

    @command(r"clear")
    def _clear(self) -> None:
        self.framebuffer[...] = np.rint(self.clear_colour * 255)

    @command(r"compute # # #")
    def _compute(self, *groups: str) -> None:
        values = {binding.name: self._value(binding) for binding in self.bindings if binding.used}
        counts = [int(count) for count in groups]
        executors.execute(lambda v, name: self.shader.run(v, counts, executor=name), values)

    @command(r"probe (rgba?) # # (.+)")
    def _probe_pixel(self, channels: str, x: str, y: str, colour: str) -> None:
        self._check_colour(f"pixel ({x}, {y})", self.framebuffer[int(y), int(x)], channels, colour)

    @command(r"probe all (rgba?) (.+)")
    def _probe_all(self, channels: str, colour: str) -> None:
        self._check_colour("a pixel", self.framebuffer, channels, colour)

    def _check_colour(self, what: str, pixels: Array, channels: str, colour: str) -> None:
        expected = np.array(colour.split()[: len(channels)], float)
        found = pixels.reshape(-1, 4)[:, : len(expected)] / 255
        wrong = found[(abs(found - expected) > self.tolerance[: len(expected)]).any(axis=1)]
        if len(wrong):
            raise WrongAnswerError(f"{what} is {wrong[0].round(2)}, not {expected}")

    @command(r"probe ssbo (\w+) # # (\S+) (\S+)")
    def _probe_storage(
        self, scalar: str, index: str, offset: str, relation: str, value: str
    ) -> None:
        found = np.frombuffer(self.storage[int(index)], _SCALARS[scalar], 1, int(offset))
        _check_number(f"byte {offset} of buffer {index}", found, relation, value)

    @command(r"probe atomic counter # (\S+) (\S+)")
    def _probe_counter(self, counter: str, relation: str, value: str) -> None:
        self._probe_counter_buffer("0", str(4 * int(counter)), relation, value)

    @command(r"probe atomic counter buffer # # (\S+) (\S+)")
    def _probe_counter_buffer(self, index: str, offset: str, relation: str, value: str) -> None:
        found = self.counters[int(index)][int(offset) // 4 :]
        _check_number(f"the counter at byte {offset} of buffer {index}", found, relation, value)

    def _value(self, binding: Binding) -> object:
        if binding.image is not None:
            unit = self.uniforms.get(binding.name, [self.units.get(binding.name, 0)])[0]
            return self.textures[int(unit)]
        assert isinstance(binding.layout, StructLayout)
        members = binding.layout.members
        if binding.kind is not Kind.STORAGE_BUFFER:
            wanted = (m for m in members if m.name in self.uniforms or not m.initial)
            return {member.name: self._uniform_value(member) for member in wanted}
        if members[0].name in self.counter_places:
            return {member.name: self._counter_value(member) for member in members}
        return self.storage[self.units.get(binding.name, 0)]

    def _uniform_value(self, member: Member) -> object:
        """Piglit lists a matrix by columns, as GLSL indexes it. What it never sets is zero."""
        if member.name not in self.uniforms:
            return _zeros(member.layout)
        numbers = parse_numbers(self.uniforms[member.name], scalar_types(member.layout)[0])
        return numbers[: np.size(_zeros(member.layout))]

    def _counter_value(self, member: Member) -> Array:
        """Glslang packs counters afresh, so each is bound by name to its place in the buffer."""
        index, offset, size = self.counter_places[member.name]
        place = self.counters.get(index, np.zeros(0))[offset // 4 : (offset + size) // 4]
        return place if place.nbytes == size else np.zeros(size // 4, np.uint32)


def _zeros(layout: Layout) -> Any:
    if isinstance(layout, ScalarLayout):
        return 0
    if isinstance(layout, StructLayout):
        return {member.name: _zeros(member.layout) for member in layout.members}
    return [_zeros(layout.element)] * layout.count


def _check_number(what: str, found: Array, relation: str, value: str) -> None:
    if not _RELATIONS[relation](found[0], parse_numbers([value], found.dtype)[0]):
        raise WrongAnswerError(f"{what} is {found[0]}, which is not {relation} {value}")
