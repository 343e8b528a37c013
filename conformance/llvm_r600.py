"""Build OpenCL C with LLVM 22's r600 back end, for Evergreen and Cayman."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from conformance import llvm_build
from conformance.cache import cached
from lanewise.api.loading import load_kernels
from lanewise.api.shader import Shader
from lanewise.codeobject.loaded import LoadedKernel
from lanewise.codeobject.program import HiddenArgument
from lanewise.interface import Binding, Kind

_KERNEL = re.compile(r"^define .*amdgpu_kernel void @(\w+)\((.*?)\) [\w ]*#\d", re.MULTILINE)
_STRUCT = re.compile(r"^(%\S+) = type \{(.*)\}", re.MULTILINE)
_SIZES = {"ptr": 4, "half": 2, "float": 4, "double": 8}
_FIRST_ARGUMENT = 36
_CAPPED = ("prlimit", f"--as={3 << 30}")  # On some kernels the back end grows without end.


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
        llvm_build.run(
            *_CAPPED, "llc-22", "-O3", f"-mcpu={target}", "-filetype=obj", ir, "-o", made
        )
        return made

    return cached("llvm-r600", [ir.name, target], ".o", make)


def load(source: Path, target: str, flags: Sequence[str] = ()) -> dict[str, Shader]:
    """The source's kernels. LLVM's object has no interface, so that is taken from the IR."""
    ir = optimised_ir(source, target, flags)
    text, shaders = ir.read_text(errors="replace"), load_kernels(build(ir, target), None)
    signatures = dict(_KERNEL.findall(text))
    for name, parameters in signatures.items():
        _describe(shaders[name]._loaded.kernel, parameters, dict(_STRUCT.findall(text)))
    return {name: shaders[name] for name in signatures}


def _describe(loaded: LoadedKernel, parameters: str, structs: dict[str, str]) -> None:
    """Nine dwords come before the arguments, and four after them."""
    kernel, end = loaded.kernel, 0
    for number, parameter in enumerate(_items(parameters)):
        by_value = re.search(r"\bby(?:ref|val)\((.*?)\)", parameter)
        size, alignment = _measure(by_value[1] if by_value else parameter, structs)
        kind = Kind.VALUE
        if parameter.startswith("ptr") and not by_value:
            kind = Kind.LOCAL_POINTER if "addrspace(3)" in parameter else Kind.POINTER
        end += -end % alignment
        kernel.interface.bindings.append(Binding(f"#{number}", kind, _FIRST_ARGUMENT + end, size))
        end += size
    end += _FIRST_ARGUMENT + -end % 4
    before = [
        f"{kind}_{axis}" for kind in ("block_count", "grid_size", "group_size") for axis in "xyz"
    ]
    after = ["grid_dims", *(f"global_offset_{axis}" for axis in "xyz")]
    kernel.hidden_arguments = [
        HiddenArgument(f"hidden_{kind}", start + 4 * index, 4)
        for start, kinds in ((0, before), (end, after))
        for index, kind in enumerate(kinds)
    ]
    loaded.argument_bytes = end + 4 * len(after)


def _items(text: str) -> list[str]:
    """Splits at the commas that no bracket encloses."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter in "(<[{") - (letter in ")>]}")
        if letter == "," and not depth:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip() for item in items if item.strip()]


def _measure(text: str, structs: dict[str, str]) -> tuple[int, int]:
    """The size and the alignment of the LLVM type that `text` begins with."""
    if text.startswith("%"):
        end, alignment = 0, 1
        for member in _items(structs[text.split()[0]]):
            size, own = _measure(member, structs)
            end, alignment = end + -end % own + size, max(alignment, own)
        return end + -end % alignment, alignment
    if sequence := re.match(r"([<\[])(\d+) x (.*)", text):
        size, alignment = _measure(sequence[3].rstrip("]"), structs)
        size *= int(sequence[2])
        whole = 1 << (size - 1).bit_length()
        return (size, alignment) if sequence[1] == "[" else (whole, whole)
    name = re.split(r"\W", text)[0]
    size = _SIZES.get(name) or int(name[1:]) // 8
    return size, size
