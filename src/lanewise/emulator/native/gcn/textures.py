"""Image and typed buffer instructions."""

from __future__ import annotations

from typing import Any

from lanewise.emulator.native.values import UntraceableError
from lanewise.emulator.translate.step import Step


def access(step: Step, w: Any) -> None:
    raise UntraceableError(step.name)
