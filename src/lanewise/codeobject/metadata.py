"""HSA's metadata: what we write there, and the Interface that another compiler's entry implies."""

from __future__ import annotations

import re
from typing import Any

from lanewise.codeobject import descriptor, records
from lanewise.codeobject.program import HiddenArgument, Kernel, Program
from lanewise.interface import (
    POINTER_BYTES,
    UNSIZED,
    ArrayLayout,
    Binding,
    Dimension,
    ImageShape,
    Interface,
    Kind,
    Layout,
    ScalarLayout,
)
from lanewise.isa.targets import Feature, Target

TRIPLE = "amdgcn-amd-amdhsa"
INTERFACE_KEY = ".lanewise_interface"

_KINDS = {
    "by_value": Kind.VALUE,
    "global_buffer": Kind.POINTER,
    "dynamic_shared_pointer": Kind.LOCAL_POINTER,
    "image": Kind.IMAGE,
    "sampler": Kind.SAMPLER,
}
_SCALARS = {
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "uchar": "uint8",
    "ushort": "uint16",
    "uint": "uint32",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}
_TYPE_NAME = re.compile(rf"({'|'.join(_SCALARS)})(2|3|4|8|16)?")


def build(program: Program, with_interfaces: bool = False) -> dict[str, Any]:
    kernels = [_entry(kernel, program.target) for kernel in program.kernels]
    if with_interfaces:
        for entry, kernel in zip(kernels, program.kernels, strict=True):
            entry[INTERFACE_KEY] = records.to_record(kernel.interface)
    no_replay = ":xnack-" if program.target.has(Feature.XNACK) else ""
    formats = [text for kernel in program.kernels for text in kernel.interface.printf_formats]
    return {
        "amdhsa.kernels": kernels,
        **({"amdhsa.printf": list(dict.fromkeys(formats))} if formats else {}),
        "amdhsa.target": f"{TRIPLE}--{program.target.name}{no_replay}",
        "amdhsa.version": [1, 2],
    }


def _entry(kernel: Kernel, target: Target) -> dict[str, Any]:
    interface = kernel.interface
    arguments = {binding.offset: _argument(binding) for binding in reversed(interface.bindings)}
    for hidden in kernel.hidden_arguments:
        arguments[hidden.offset] = {
            ".offset": hidden.offset,
            ".size": hidden.size,
            ".value_kind": hidden.kind,
        }
    entry: dict[str, Any] = {
        ".name": kernel.symbol,
        ".symbol": kernel.symbol + descriptor.DESCRIPTOR_SUFFIX,
        ".wavefront_size": kernel.wave_size,
        ".vgpr_count": kernel.vgprs,
        ".sgpr_count": descriptor.total_sgprs(kernel, target),
        ".vgpr_spill_count": kernel.spilled_vgprs,
        ".sgpr_spill_count": kernel.spilled_sgprs,
        ".group_segment_fixed_size": kernel.lds_bytes,
        ".private_segment_fixed_size": kernel.scratch_bytes,
        ".uses_dynamic_stack": kernel.dynamic_stack,
        ".kernarg_segment_size": descriptor.values_of(kernel, target)["kernarg_size"],
        ".kernarg_segment_align": 16,
        ".max_flat_workgroup_size": interface.workgroup_lanes,
    }
    if interface.workgroup_size:
        entry[".reqd_workgroup_size"] = list(interface.workgroup_size)
    if kernel.workgroup_processor:
        entry[".workgroup_processor_mode"] = 1
    if arguments:
        entry[".args"] = [arguments[offset] for offset in sorted(arguments)]
    return entry


def _argument(binding: Binding) -> dict[str, Any]:
    """A descriptor in the argument segment is plain data as far as HSA knows."""
    argument = {".name": binding.name, ".offset": binding.offset, ".size": binding.size}
    if binding.kind is Kind.PRINTF:
        return {**argument, ".value_kind": "hidden_printf_buffer"}
    if binding.kind is Kind.POINTER or binding.count is not None:
        return {**argument, ".value_kind": "global_buffer", ".address_space": "global"}
    if binding.kind is Kind.LOCAL_POINTER:
        local = {".address_space": "local", ".pointee_align": 16}
        return {**argument, ".value_kind": "dynamic_shared_pointer", **local}
    if binding.kind in (Kind.IMAGE, Kind.SAMPLER) and binding.size == POINTER_BYTES:
        return {**argument, ".value_kind": binding.kind.value}
    return {**argument, ".value_kind": "by_value"}


def number(entry: dict[str, Any], key: str, default: int | None = None) -> int:
    """Raises ValueError if it is malformed, as the other readers here do."""
    value = entry.get(key, default)
    if not isinstance(value, int) or not 0 <= value < 1 << 32:
        raise ValueError(f"the metadata's {key} is missing or is not a count")
    return value


def maps(entry: Any, key: str) -> list[dict[str, Any]]:
    value = entry.get(key, []) if isinstance(entry, dict) else None
    if not isinstance(value, list) or not all(isinstance(element, dict) for element in value):
        raise ValueError(f"the metadata's {key} is not a list of maps")
    return value


def read_interface(entry: dict[str, Any], document: dict[str, Any]) -> Interface:
    if INTERFACE_KEY in entry:
        return records.from_record(entry[INTERFACE_KEY])
    interface = Interface(str(entry.get(".name", "")))
    interface.max_workgroup_size = number(entry, ".max_flat_workgroup_size", 256)
    if ".reqd_workgroup_size" in entry:
        x, y, z = map(int, entry[".reqd_workgroup_size"])
        interface.workgroup_size = (x, y, z)
    interface.printf_formats = list(map(str, document.get("amdhsa.printf", [])))
    explicit = (argument for argument in maps(entry, ".args") if not _is_hidden(argument))
    interface.bindings = [_binding(argument, index) for index, argument in enumerate(explicit)]
    return records.checked(interface)


def complete_kernel(kernel: Kernel, entry: dict[str, Any]) -> None:
    """Add what only the metadata tells."""
    kernel.spilled_vgprs = number(entry, ".vgpr_spill_count", 0)
    kernel.spilled_sgprs = number(entry, ".sgpr_spill_count", 0)
    bound = {binding.offset for binding in kernel.interface.bindings if binding.size}
    kernel.hidden_arguments = [
        HiddenArgument(argument[".value_kind"], offset, number(argument, ".size"))
        for argument in maps(entry, ".args")
        if _is_hidden(argument) and (offset := number(argument, ".offset")) not in bound
    ]


def _is_hidden(argument: dict[str, Any]) -> bool:
    return str(argument.get(".value_kind")).startswith("hidden_")


def _binding(argument: dict[str, Any], index: int) -> Binding:
    kind = _KINDS.get(str(argument.get(".value_kind")), Kind.POINTER)
    name = str(argument.get(".name") or f"arg{index}")
    binding = Binding(name, kind, number(argument, ".offset"), number(argument, ".size"))
    type_name = str(argument.get(".type_name", ""))
    read_only = "read_only" in (argument.get(".access"), argument.get(".actual_access"))
    if kind is Kind.IMAGE:
        binding.image, binding.writable = _image_shape(type_name), not read_only
    elif kind is Kind.VALUE:
        binding.layout = _layout(type_name)[0]
    elif kind is not Kind.SAMPLER:
        element, stride = _layout(type_name.removesuffix("*").strip())
        binding.layout = element and ArrayLayout(element, UNSIZED, stride)
        constant = argument.get(".is_const") or argument.get(".address_space") == "constant"
        binding.writable = not (constant or read_only)
        binding.restrict = bool(argument.get(".is_restrict"))
    return binding


def _layout(type_name: str) -> tuple[Layout | None, int]:
    """The layout and the size of an OpenCL scalar or vector type."""
    match = _TYPE_NAME.fullmatch(type_name)
    if not match:
        return None, 0
    dtype, count = _SCALARS[match[1]], int(match[2] or 1)
    size = int(re.sub(r"\D", "", dtype)) // 8
    if count == 1:
        return ScalarLayout(dtype), size
    return ArrayLayout(ScalarLayout(dtype), count, size), size * (4 if count == 3 else count)


def _image_shape(type_name: str) -> ImageShape | None:
    match = re.match(r"image([123]d)", type_name)
    if not match:
        return None
    dimension = Dimension.BUFFER if "buffer" in type_name else Dimension(match[1])
    return ImageShape(dimension, arrayed="array" in type_name, multisampled="msaa" in type_name)
