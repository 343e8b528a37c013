"""What the user chose for one compilation, as the optimiser and the back end see it."""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.isa.targets import Target


@dataclass(frozen=True, slots=True)
class CompileOptions:
    target: Target
    wave_size: int
    opt: int = 2
    max_vgprs: int | None = None
    min_waves: int | None = None
    preamble: bool = False
    color_formats: tuple[str, ...] = ()  # Of each render target, by GLSL's names; else "rgba8".
    disabled_passes: frozenset[str] = frozenset()
    verify: bool = False  # Check the IR after every pass, and the register allocation.
