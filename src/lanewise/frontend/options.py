"""What the user may say about how a source is to be read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lanewise.isa.vliw.traits import Traits


@dataclass(frozen=True, slots=True)
class SourceOptions:
    entry: str | None = None  # None if the source has only one entry point.
    stage: str | None = None
    language: str | None = None  # A key of `languages.LANGUAGES`; None to detect it.
    defines: Mapping[str, object] = field(default_factory=dict)  # None or True defines it as 1.
    include_dirs: Sequence[Path | str] = ()
    # Specialization constants by id or name. A string is parsed as the constant's type.
    specialization: Mapping[int | str, bool | int | float | str] = field(default_factory=dict)
    opencl_flags: tuple[str, ...] = ()
    hlsl_compiler: str = "slang"  # Or "dxc".
    wave_size: int = 32
    vliw: Traits | None = None  # Of the target, whose floats then differ.

    @property
    def macros(self) -> list[tuple[str, str]]:
        """Each of `defines` with the text that it stands for."""
        return [(name, _macro_text(value)) for name, value in self.defines.items()]


def _macro_text(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "0" if value is False else "1"
    return str(value)
