"""Build OpenCL C with LLVM 22's r600 back end, for Evergreen and Cayman."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from conformance import llvm_build
from conformance.cache import cached


def optimised_ir(source: Path, target: str, flags: Sequence[str] = ()) -> Path:
    """The path of the cached LLVM IR. Raises RejectedError if clang refuses the source."""
    libclc = llvm_build.packaged_file("libclc-22", f"{target}-r600--.bc")
    machine = ["-target", "r600--", f"-mcpu={target}", *llvm_build.link(libclc)]
    command = [*llvm_build.CLANG, *machine, *flags]

    def make(folder: Path) -> Path:
        return llvm_build.kernels_only(command, source, folder / "kernel.ll")

    key = [llvm_build.version(), *command, *llvm_build.texts(source, flags)]
    return cached("llvm-r600", key, ".ll", make)


def build(ir: Path, target: str) -> Path:
    """The path of the cached object. Raises RejectedError if the back end fails."""

    def make(folder: Path) -> Path:
        made = folder / "kernel.o"
        llvm_build.run("llc-22", "-O3", f"-mcpu={target}", "-filetype=obj", ir, "-o", made)
        return made

    return cached("llvm-r600", [ir.name, target], ".o", make)
