"""Lanewise: a compiler, analyzer and emulator for AMD GPUs. Only these names are public."""

from lanewise.api.compiling import compile
from lanewise.api.loading import load
from lanewise.api.shader import Shader
from lanewise.drawing import render
from lanewise.errors import (
    BindingError,
    Error,
    ExecutionError,
    InputError,
    InternalError,
    ToolError,
    UnsupportedError,
)
from lanewise.interface import Sampler
from lanewise.runtime.values import Image, LocalMemory

__all__ = [
    "BindingError",
    "Error",
    "ExecutionError",
    "Image",
    "InputError",
    "InternalError",
    "LocalMemory",
    "Sampler",
    "Shader",
    "ToolError",
    "UnsupportedError",
    "compile",
    "load",
    "render",
]
