"""OpenCL's maths functions on scalars, for every front end. docs/maths.md gives their accuracy."""

from lanewise.frontend.builtins.maths.library import FUNCTIONS

__all__ = ["FUNCTIONS"]
