"""Makes shaders of code objects."""

from __future__ import annotations

import os
from pathlib import Path

from lanewise.api.guards import our_fault
from lanewise.api.settings import PathLike
from lanewise.api.shader import Loaded, Shader
from lanewise.errors import InputError, Location

ELF_MAGIC = b"\x7fELF"


def load(code_object: PathLike | bytes, entry: str | None = None) -> Shader:
    """One kernel of a code object that Lanewise or LLVM built, given as a path or as bytes."""
    if not isinstance(code_object, str | os.PathLike | bytes | bytearray):
        raise InputError(f"load takes a path or bytes, not {type(code_object).__name__}")
    source = bytes(code_object) if isinstance(code_object, bytes | bytearray) else Path(code_object)
    shaders = load_kernels(source, entry)
    if len(shaders) > 1:
        problem = f"there are several kernels; choose one of {', '.join(shaders)}"
        raise InputError(problem, Location(_name_of(source)))
    return next(iter(shaders.values()))


def is_code_object(path: Path) -> bool:
    if path.suffix.lower() in (".hsaco", ".co"):
        return True
    try:
        if not path.is_file():  # Looking into a pipe would use it up.
            return False
        with path.open("rb") as file:
            return file.read(len(ELF_MAGIC)) == ELF_MAGIC
    except (OSError, ValueError):
        return False


def load_kernels(source: Path | bytes, entry: str | None) -> dict[str, Shader]:
    from lanewise.codeobject.read import read_code_object
    from lanewise.frontend.source import read_file
    from lanewise.runtime.preamble import shaders_of

    name = _name_of(source)
    binary = read_file(source) if isinstance(source, Path) else source
    with our_fault(f"reading {name}"):
        code = read_code_object(binary, name)
    kernels = {loaded.kernel.interface.entry: loaded for loaded in shaders_of(code)}
    if not kernels:
        raise InputError("there is no kernel", Location(name))
    if entry is not None and entry not in kernels:
        problem = f"there is no kernel '{entry}'; it has {', '.join(kernels)}"
        raise InputError(problem, Location(name))
    chosen = kernels if entry is None else [entry]
    return {key: Shader(name, binary, Loaded(code, kernels[key])) for key in chosen}


def _name_of(source: Path | bytes) -> str:
    return str(source) if isinstance(source, Path) else "<code object>"
