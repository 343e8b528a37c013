"""Reads a VLIW or an HSA code object, of version 4 to 6: ours or LLVM's, linked or not."""

from __future__ import annotations

import io
import struct
from contextlib import suppress
from typing import Any

import msgpack
from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

from lanewise.codeobject import descriptor, dwarf, metadata, records
from lanewise.codeobject.descriptor import DESCRIPTOR_BYTES, DESCRIPTOR_SUFFIX
from lanewise.codeobject.elf import ABI_OF_VERSION, MACHINE_AMDGPU, OS_AMDGPU_HSA
from lanewise.codeobject.linking import Image, link
from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.notes import (
    LANEWISE_NOTE,
    METADATA_NOTE,
    read_line_table,
    read_notes,
    unpack,
)
from lanewise.codeobject.program import Input, Kernel
from lanewise.errors import InputError, Location, UnsupportedError
from lanewise.interface_faults import MAX_ARGUMENT_BYTES
from lanewise.isa.occupancy import extra_sgprs
from lanewise.isa.targets import TARGETS, Target

_HEADER_BYTES = 64
_ELF32 = 1
_MAX_SEGMENT_BYTES = MAX_ARGUMENT_BYTES + 1024  # Hidden arguments follow the others.
_VERSIONS = {abi: version for version, abi in ABI_OF_VERSION.items()}

# A generic target runs on a whole family, and is read as the chip with the fewest features.
_GENERIC = {0x51: "gfx900", 0x52: "gfx1010", 0x53: "gfx1030", 0x54: "gfx1102", 0x59: "gfx1200"}

# The libraries report malformed input with whatever error it happens to cause.
_DAMAGE = (
    *(ELFError, DWARFError, ConstructError, msgpack.UnpackException, struct.error, OSError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, AssertionError),
    *(MemoryError, RecursionError, NotImplementedError),
)


def read_code_object(file: bytes, name: str) -> CodeObject:
    try:
        code = _read(file, name)
        for loaded in code.kernels:
            if loaded.argument_bytes > _MAX_SEGMENT_BYTES:
                raise ValueError(f"a kernel claims {loaded.argument_bytes:,} bytes of arguments")
        return code
    except InputError as error:
        raise type(error)(error.message, Location(name)) from None
    except _DAMAGE as error:
        cause = str(error) if type(error) is ValueError else ""
        cause = cause or "it is cut short, or its tables are malformed"
        message = f"the code object is damaged: {cause}. Build or copy it again"
        raise InputError(message, Location(name)) from None


def _read(file: bytes, name: str) -> CodeObject:
    target, version = _identify(file)
    if target.vliw:
        from lanewise.codeobject.vliw.read import read_vliw_object

        return read_vliw_object(file, name, target)
    elf = ELFFile(io.BytesIO(file))
    image = link(elf, file)
    notes = dict(read_notes(elf, file))
    if METADATA_NOTE not in notes:
        raise InputError("the code object has no metadata, so its kernels cannot be found")
    document = unpack(notes[METADATA_NOTE])
    ours: dict[str, Any] = {"kernels": {}}
    lines: list[tuple[int, Location | None]] = []
    if LANEWISE_NOTE in notes:
        ours = unpack(notes[LANEWISE_NOTE])
        records.check_format(ours)
        [text] = (segment.address for segment in image.segments if segment.executable)
        lines = read_line_table(ours, text)
    elif elf.get_section_by_name(".debug_line"):
        with suppress(*_DAMAGE):  # The code runs just as well without its lines.
            lines = dwarf.read_lines(bytes(image.file))
    kernels = [
        _kernel(entry, document, ours["kernels"], image, target)
        for entry in metadata.maps(document, "amdhsa.kernels")
    ]
    memory = bytes(image.memory)
    return CodeObject(
        name,
        target,
        version,
        memory,
        image.segments,
        image.symbols,
        kernels,
        image.relocations,
        lines,
    )


def _identify(file: bytes) -> tuple[Target, int]:
    if file.startswith((b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")):
        advice = "take the code object out with clang-offload-bundler --unbundle"
        raise InputError(f"this is an offload bundle: {advice}")
    if not file.startswith(b"\x7fELF"):
        raise InputError("this is not a code object: it is no ELF file")
    if len(file) < _HEADER_BYTES:
        raise ValueError("it is cut short")
    if int.from_bytes(file[18:20], "little") != MACHINE_AMDGPU:
        raise InputError("this ELF file is not for an AMD GPU")
    is_vliw = file[4] == _ELF32
    if not is_vliw and file[7] != OS_AMDGPU_HSA:
        raise UnsupportedError(f"this is no HSA code object: build it for {metadata.TRIPLE}")
    if not is_vliw and file[8] not in _VERSIONS:
        found = f"code object version {file[8] + 2} is not supported"
        raise UnsupportedError(f"{found}: build it with -mcode-object-version=4, 5 or 6")
    machine = file[36 if is_vliw else 48]
    for target in TARGETS.values():
        matches = machine == target.elf_mach or _GENERIC.get(machine) == target.name
        if matches and is_vliw == bool(target.vliw):
            return target, _VERSIONS.get(file[8], 0)
    found = f"the code object is for a GPU that Lanewise does not know (ELF machine {machine:#x})"
    raise UnsupportedError(f"{found}: build it for one that `lanewise targets` lists")


def _kernel(
    entry: dict[str, Any],
    document: dict[str, Any],
    ours: dict[str, Any],
    image: Image,
    target: Target,
) -> LoadedKernel:
    descriptor_name = str(entry[".symbol"])
    name = descriptor_name.removesuffix(DESCRIPTOR_SUFFIX)
    address = next((s.address for s in image.symbols if s.name == descriptor_name), None)
    if address is None or address + DESCRIPTOR_BYTES > len(image.memory):
        raise ValueError(f"the kernel '{name}' has no descriptor")
    stored = bytes(image.memory[address : address + DESCRIPTOR_BYTES])
    values, distance = descriptor.unpack(stored, target)
    start = address + distance
    text = next((s for s in image.segments if 0 <= start - s.address < s.size), None)
    if text is None or not text.executable or start % 4:
        raise ValueError(f"the kernel '{name}' starts outside the code")

    if name in ours:
        interface = records.from_record(ours[name]["interface"])
    else:
        interface = metadata.read_interface(entry, document)
    kernel = descriptor.kernel_from(name, interface, values, target)
    metadata.complete_kernel(kernel, entry)
    kernel.vgprs = metadata.number(entry, ".vgpr_count")
    if name in ours:
        kernel.sgprs = metadata.number(ours[name], "sgprs")
        kernel.uses_vcc = bool(ours[name]["uses_vcc"])
        kernel.uses_flat_scratch = bool(ours[name]["uses_flat_scratch"])
    else:
        _split_sgprs(kernel, metadata.number(entry, ".sgpr_count"), target)
    descriptor.keep_unusual(kernel, values, target)

    sizes = [s.size for s in image.symbols if s.address == start and s.is_code and s.size]
    later = [s.address for s in image.symbols if s.address > start]
    size = sizes[0] if sizes else min([text.address + text.size, *later]) - start
    if start + size > text.address + text.size:
        raise ValueError(f"the kernel '{name}' ends outside the code")
    argument_bytes = max(values["kernarg_size"], metadata.number(entry, ".kernarg_segment_size"))
    return LoadedKernel(kernel, start, size, address, argument_bytes)


def _split_sgprs(kernel: Kernel, total: int, target: Target) -> None:
    """The metadata has only the total, so VCC's two count as numbered ones wherever they can."""
    is_gcn = target.sgpr_file is not None
    kernel.uses_flat_scratch = is_gcn and Input.FLAT_SCRATCH_INIT in kernel.inputs
    kernel.uses_vcc = total > target.addressable_sgprs
    kernel.sgprs = max(total - extra_sgprs(target, kernel.uses_vcc, kernel.uses_flat_scratch), 0)
