"""Checks what a caller asked for, and holds it for the front end and the compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lanewise.errors import BindingError, InputError

if TYPE_CHECKING:
    from lanewise.emulator.dispatch import Options
    from lanewise.frontend.options import SourceOptions
    from lanewise.passes.options import CompileOptions

_FEWEST_VGPRS = 8
_COLOR_FORMAT = (
    "(r|rg|rgba)(8(_snorm|ui|i)?|16(_snorm|ui|i|f)?|32(ui|i|f))"
    "|bgra8|srgb8_alpha8|rgb10_a2(ui)?|r11f_g11f_b10f"
)
PathLike = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Settings:
    source: SourceOptions
    compiler: CompileOptions
    link: Path | str | bytes | None = None  # The other stage of a vertex and fragment pair.

    def for_stage(self, stage: str, entry: str | None) -> Settings:
        return Settings(replace(self.source, stage=stage, entry=entry), self.compiler)

    @staticmethod
    def of(
        target: str = "gfx1030",
        wave: int | None = None,
        opt: int = 2,
        max_vgprs: int | None = None,
        min_waves: int | None = None,
        preamble: bool = False,
        color_formats: Sequence[str] = (),
        link: PathLike | bytes | None = None,
        **source: Any,
    ) -> Settings:
        from lanewise.frontend.options import SourceOptions
        from lanewise.isa.targets import find_target
        from lanewise.passes.options import CompileOptions

        chip = find_target(str(target))
        wave = chip.default_wave if wave is None else wave
        if wave not in chip.wave_sizes:
            sizes = " or ".join(map(str, chip.wave_sizes))
            raise InputError(f"{chip.name} has waves of {sizes} lanes, not {wave!r}")
        if opt not in range(4):
            raise InputError(f"the optimisation level is 0, 1, 2 or 3, not {opt!r}")
        limits = (
            ("the VGPR limit", max_vgprs, _FEWEST_VGPRS, chip.addressable_vgprs),
            ("the number of waves per SIMD", min_waves, 1, chip.waves_per_simd),
        )
        for what, value, lowest, highest in limits:
            if value is not None and value not in range(lowest, highest + 1):
                raise InputError(f"on {chip.name} {what} is {lowest} to {highest}, not {value!r}")
        for name in source.get("defines", ()):
            if not isinstance(name, str) or not name.partition("(")[0].isidentifier():
                raise InputError(f"{name!r} cannot be the name of a macro")
        formats = tuple(map(_color_format, as_sequence(color_formats)))
        compiler = CompileOptions(chip, wave, opt, max_vgprs, min_waves, preamble, formats)
        other = None if link is None else path_or_text(link)
        return Settings(SourceOptions(wave_size=wave, vliw=chip.vliw, **source), compiler, other)


def emulator_options(checks: bool, step_budget: int | None, executor: str) -> Options:
    from lanewise.emulator.choice import EXECUTORS
    from lanewise.emulator.dispatch import Options

    if executor not in EXECUTORS:
        raise BindingError(f"executor takes one of {', '.join(EXECUTORS)}, not {executor!r}")
    options = Options(checks=checks, executor=executor)
    if step_budget is not None:
        if not isinstance(step_budget, int) or step_budget < 1:
            raise BindingError(f"step_budget takes a positive integer, not {step_budget!r}")
        options = replace(options, step_budget=step_budget)
    return options


def path_or_text(source: object) -> Path | str | bytes:
    if isinstance(source, bytes | bytearray):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"compile takes a path or source text, not {type(source).__name__}")
    if isinstance(source, str) and not os.path.isfile(source):
        looks_like_text = not source.strip() or any(mark in source for mark in "\n{;")
        return source if looks_like_text else Path(source)
    return Path(source)


def _color_format(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(_COLOR_FORMAT, name):
        raise InputError(f"there is no colour format {name!r}; try rgba8, rgba16f or rgba32f")
    return name


def as_mapping(name: str, given: Mapping[Any, Any] | None) -> Mapping[Any, Any]:
    if given and not isinstance(given, Mapping):
        raise InputError(f"{name} takes a dict, not {type(given).__name__}")
    return given or {}


def as_sequence(given: Any) -> Sequence[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())
