"""darktable's OpenCL kernels, each with seeded arguments that let it run on a small image.

Most arguments follow from their type and name. `_SPECIAL` has those that must fit each other.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lanewise
from conformance import cache
from lanewise.api import Settings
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
    groups: tuple[int, ...] = GROUPS
    local: tuple[int, ...] = LOCAL

    def run(self, shader: lanewise.Shader, checks: bool = True) -> Counts:
        """By position, so that it serves LLVM's code objects too. The arrays change in place."""
        values = dict(enumerate(self.values.values()))
        return shader.run(values, self.groups, self.local, checks=checks)

    def array(self, name: str) -> Array:
        value = self.values[name]
        return np.asarray(value.data if isinstance(value, lanewise.Image) else value)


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
        return SetUp(values, tuple(outputs), *special.get("launch", (GROUPS, LOCAL)))


def find_darktable(given: Path | None = None) -> Path:
    """The folder of kernels: in `given`, in $LANEWISE_DARKTABLE, or else from Debian's package."""
    chosen = given or os.environ.get("LANEWISE_DARKTABLE")
    top = Path(chosen) if chosen else cache.folder("corpus") / "darktable"
    if not chosen and not top.exists():
        with tempfile.TemporaryDirectory(dir=top.parent) as scratch:
            subprocess.run(["apt-get", "download", "darktable"], cwd=scratch, check=True)
            package = next(Path(scratch).glob("*.deb"))
            subprocess.run(["dpkg-deb", "-x", package, Path(scratch) / "unpacked"], check=True)
            (Path(scratch) / "unpacked").rename(top)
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
        return lanewise.LocalMemory(special or _LOCAL_BYTES)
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
    if "profile_info" in binding.name:
        return _profile(rng)
    dtype = _element(binding.layout)[0]
    if dtype.kind == "f":
        return rng.uniform(0.05, 0.95, _BUFFER_ELEMENTS).astype(dtype)
    return rng.integers(0, 4, _BUFFER_ELEMENTS).astype(dtype)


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
}
