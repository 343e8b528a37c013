"""darktable's OpenCL kernels, each with seeded arguments that let it run on a small image.

Most arguments follow from their type and name. `_SPECIAL` has those that must fit each other.
"""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lanewise
from conformance.corpus import unpacked_package
from lanewise.api.settings import Settings
from lanewise.emulator.dispatch import Counts
from lanewise.frontend import SourceOptions, open_source
from lanewise.interface import ArrayLayout, Binding, Interface, Kind, ScalarLayout

DEFINES = {"AMD": 1}
WIDTH, HEIGHT = 30, 22  # Neither fills its last workgroup, so the kernels' guards are tested.
LOCAL = (8, 8)
GROUPS = (4, 3)

_BUFFER_ELEMENTS = 1 << 16
_LOCAL_BYTES = 16 << 10
_BAYER = 0x94949494
_XTRANS = ("112110", "110112", "201021", "110112", "112110", "021201")
_LOOKUP_TABLE = (256, 256)

Array = NDArray[Any]
Random = np.random.Generator


@dataclass(frozen=True)
class SetUp:
    """`values` has arrays for buffers, `Image`s, `LocalMemory`s and NumPy scalars and vectors."""

    values: dict[str, Any]
    outputs: tuple[str, ...]
    channels: tuple[int, ...] | None  # Where the kernel leaves the others uninitialised.

    def run(self, shader: lanewise.Shader, checks: bool = True) -> Counts:
        """By position, so that it serves LLVM's code objects too. The arrays change in place."""
        values = dict(enumerate(self.values.values()))
        return shader.run(values, GROUPS, LOCAL, checks=checks)

    def array(self, name: str) -> Array:
        value = self.values[name]
        return np.asarray(value.data if isinstance(value, lanewise.Image) else value)

    def result(self, name: str) -> Array:
        """The elements of an output that have a defined value."""
        array = self.array(name)
        return (array.reshape(-1, 4)[:, self.channels] if self.channels else array).ravel()


@dataclass(frozen=True)
class Kernel:
    path: Path
    interface: Interface

    @property
    def name(self) -> str:
        return self.interface.entry

    def set_up(self, seed: int = 0) -> SetUp:
        """Fresh arrays each time, with the same contents for the same seed."""
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        special: dict[str, Any] = {}
        for pattern, overrides in _SPECIAL.items():
            special |= overrides if re.fullmatch(pattern, self.name) else {}
        arguments = [binding for binding in self.interface.bindings if "." not in binding.name]
        values = {it.name: _argument(it, special.get(it.name), rng) for it in arguments}
        outputs = [it.name for it in arguments if it.writable and it.kind is not Kind.LOCAL_POINTER]
        return SetUp(values, tuple(outputs), _DEFINED_CHANNELS.get(self.name))


def find_darktable(given: Path | None = None) -> Path:
    """The folder of kernels: in `given`, in $LANEWISE_DARKTABLE, or else from Debian's package."""
    chosen = given or os.environ.get("LANEWISE_DARKTABLE")
    top = Path(chosen) if chosen else unpacked_package("darktable")
    for folder in (top, top / "usr/share/darktable/kernels"):
        if (folder / "basic.cl").is_file():
            return folder
    raise SystemExit(f"{top} does not hold darktable's kernels")


def settings(target: str = "gfx1030", wave: int | None = None, opt: int = 2) -> Settings:
    return Settings.of(target, wave, opt, defines=DEFINES)


def kernels_of(path: Path) -> list[Kernel]:
    source = open_source(path, SourceOptions(defines=DEFINES))
    return [Kernel(path, source.translate(entry).interface) for entry in source.entry_points()]


def _argument(binding: Binding, special: Any, rng: Random) -> Any:
    if callable(special):
        return special(rng)
    if binding.kind is Kind.LOCAL_POINTER:
        return lanewise.LocalMemory(_LOCAL_BYTES)
    if binding.kind is Kind.IMAGE:
        is_table = re.search(r"^(lut|table|.*_lut|.*curve|.*table)", binding.name)
        return _float_image(_LOOKUP_TABLE if is_table else (HEIGHT, WIDTH))(rng)
    if binding.kind is Kind.POINTER:
        return _buffer(binding, rng)
    dtype, shape = _element(binding.layout)
    if special is None and dtype.kind == "f":
        special = rng.uniform(0.25, 0.95, shape)
    elif special is None:
        special = next(n for name, n in _INTEGERS.items() if re.fullmatch(name, binding.name))
    return np.broadcast_to(np.asarray(special).astype(dtype), shape).copy()[()]


def _element(layout: Any) -> tuple[np.dtype[Any], tuple[int, ...]]:
    if isinstance(layout, ArrayLayout):
        return _element(layout.element)[0], (layout.count,)
    return np.dtype(layout.dtype if isinstance(layout, ScalarLayout) else "float32"), ()


def _buffer(binding: Binding, rng: Random) -> Array:
    if binding.name == "xtrans":
        return np.array([list(map(int, row)) for row in _XTRANS], np.uint8)
    if binding.name == "gminmax":
        return np.sort(rng.uniform(0.05, 0.95, (_BUFFER_ELEMENTS // 2, 2)).astype(np.float32))
    if binding.name == "allhex":
        return rng.integers(-1, 2, (3, 3, 8, 2), np.int8)
    if re.match("roi_|map_extent", binding.name):
        return np.array([0, 0, WIDTH, HEIGHT, np.float32(1).view(np.int32)], np.int32)
    if "profile_info" in binding.name:
        return _profile(rng)
    dtype = _element(binding.layout)[0]
    if dtype.kind == "f":
        return rng.uniform(0.05, 0.95, _BUFFER_ELEMENTS).astype(dtype)
    return rng.integers(0, 16, _BUFFER_ELEMENTS).astype(dtype)


def _profile(rng: Random) -> Array:
    """dt_colorspaces_iccprofile_info_cl_t, with linear curves."""
    words = rng.uniform(0.1, 0.6, 39).astype(np.float32).view(np.uint32)
    words[18], words[37] = 1 << 16, 0
    return words


def _float_image(extent: tuple[int, int]) -> Callable[[Random], lanewise.Image]:
    return lambda rng: lanewise.Image(rng.uniform(0.05, 0.95, (*extent, 4)).astype(np.float32))


def _integer_image(rng: Random) -> lanewise.Image:
    return lanewise.Image(rng.integers(0, 4096, (HEIGHT, WIDTH, 4)).astype(np.uint32))


def _integers(*values: int) -> Callable[[Random], Array]:
    return lambda rng: np.array(values, np.int32)


def _vng_lookup(rng: Random) -> Array:
    """At every position: three neighbours as (offset, weight, colour), then each colour's total."""
    program = [3, 1, 2, 0, 1 << 16, 1, 1, -1, 4, 2, 0, 2, 1, 1, 2, 4, 3]
    return np.tile(np.array(program + [0] * (32 - len(program)), np.int32), (16, 16, 1))


def _vng_program(rng: Random) -> Array:
    """A term for each of the eight gradients, then the neighbours in each direction."""
    offsets = [1, 2, 1 << 16, 2 << 16]
    terms = [[*rng.choice(offsets, 2), 1 | at % 3 << 16, at, -1] for at in range(8)]
    neighbours = [[*rng.choice(offsets, 2), at % 3] for at in range(8)]
    return np.concatenate([*terms, [2**31 - 1], *neighbours]).astype(np.int32)


def _towards_unwritten_column(rng: Random) -> Array:
    offsets = rng.integers(-1, 2, (3, 3, 8, 2), np.int8)
    offsets[..., 0] = [[1], [0], [-1]]
    return offsets


_INTEGERS = {
    r"(i|in_|raw_)?width|(r_|rin_)?wd2?|pw|w": WIDTH,
    r"(i|in_|raw_)?height|(r_|rin_)?ht2?|ph": HEIGHT,
    r"filters": _BAYER,
    r"blocksize": LOCAL[0],
    r"rad|radius|border|size[xyz123]|level|num_patches|clusters": 3,
    r"c[xy]|r_?[xy]|rin_[xy]|roi_in_[xy]|[xy]offs|offs|left|top|roixy|bxy": 0,
    r".*": 1,
}
_SPECIAL: dict[str, dict[str, Any]] = {
    "rawprepare_1f|rawprepare_1f_gainmap": {"in": _integer_image},
    "rawoverexposed_.*": {"raw": _integer_image},
    "diffuse_pde|build_mask|inpaint_mask": {"mask": _integer_image},
    "filmic_mask_clipped_pixels": {"is_clipped": _integer_image},
    "zonesystem": {"size": 8},
    ".*blur_line(_z)?": {
        "offset1": 1,
        "offset2": 8,
        "offset3": 64,
        "size1": 8,
        "size2": 8,
        "size3": 8,
    },
    "rcd_border_green": {"border": 8},
    "vng_lin_interpolate": {"lookup": _vng_lookup},
    "vng_interpolate": {"ips": _vng_program, "code": _integers(*[0] * 256)},
    # These work in place, so that random neighbours would be a race.
    "markesteijn_(interpolate_green|recalculate_green)": {
        "allhex": lambda rng: np.zeros((3, 3, 8, 2), np.int8)
    },
    "markesteijn_interpolate_twoxtwo": {"allhex": _towards_unwritten_column},
    "warp_kernel": {"kdesc": _integers(2, 100)},
}
_DEFINED_CHANNELS = {
    **dict.fromkeys(("inpaint_mask", "filmic_inpaint_noise"), (0, 1, 2)),
    **dict.fromkeys(
        ("passthrough_monochrome", "retouch_image_lab2rgb", "border_interpolate"), (0, 1, 2)
    ),
    "ppg_demosaic_green": (1,),
}
