"""The back end's passes on the IR, in order."""

from __future__ import annotations

from lanewise.passes.driver import Pass, Step

# fmt: off
PREPARATION: tuple[Pass, ...] = (
)
# fmt: on

# These may also name the optimiser's passes.
STEPS: tuple[Step, ...] = ("dead-code",)
