"""Runs the IR directly: the reference for what it means, and so for what passes must keep."""

from lanewise.ir.interpreter.dispatch import call, interpret
from lanewise.ir.interpreter.images import Image

__all__ = ["Image", "call", "interpret"]
