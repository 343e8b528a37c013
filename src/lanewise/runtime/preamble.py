"""A shader's preamble: a kernel that runs first, with one lane and the same arguments."""

from __future__ import annotations

from dataclasses import replace

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.interface import PREAMBLE_BINDING, PREAMBLE_SUFFIX, Interface


def find_preamble(code: CodeObject, shader: LoadedKernel) -> LoadedKernel | None:
    interface = shader.kernel.interface
    if all(binding.name != PREAMBLE_BINDING for binding in interface.bindings):
        return None
    name = interface.entry + PREAMBLE_SUFFIX
    return next((other for other in code.kernels if other.kernel.interface.entry == name), None)


def shaders_of(code: CodeObject) -> list[LoadedKernel]:
    """The kernels that are not another's preamble."""
    preambles = [find_preamble(code, loaded) for loaded in code.kernels]
    return [loaded for loaded in code.kernels if all(loaded is not p for p in preambles)]


def joint_interface(shader: LoadedKernel, preamble: LoadedKernel) -> Interface:
    """The shader's interface, in which what only the preamble uses is used too."""
    needed = {binding.name for binding in preamble.kernel.interface.bindings if binding.used}
    interface = shader.kernel.interface
    bindings = [replace(b, used=b.used or b.name in needed) for b in interface.bindings]
    return replace(interface, bindings=bindings)
