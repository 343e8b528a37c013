"""The kernels that an assembly file declares, from its descriptor blocks and its metadata."""

from __future__ import annotations

from lanewise.codeobject import descriptor, metadata
from lanewise.codeobject.program import Kernel
from lanewise.codeobject.source import Source, Statement
from lanewise.errors import InputError
from lanewise.isa.targets import Target

_PREFIX = ".amdhsa_"


def read_kernels(source: Source, target: Target, wave_size: int | None) -> list[Kernel]:
    kernels: dict[str, Kernel] = {}
    for opening, block in source.descriptors:
        name = opening.symbol()
        if name in kernels:
            raise opening.error(f"the kernel '{name}' is declared twice")
        values = _values(block, target)
        if wave_size and "wavefront_size32" in descriptor.fields(target):
            in_wave32 = values.setdefault("wavefront_size32", wave_size == 32)
            if in_wave32 != (wave_size == 32):
                raise opening.error(f"the kernel '{name}' is not wave{wave_size}, as was asked")
        for required in ("next_free_vgpr", "next_free_sgpr"):
            if required not in values:
                raise opening.error(f"the kernel '{name}' needs {_PREFIX}{required}")
        try:
            kernels[name] = _kernel(name, values, source, target)
        except (ValueError, TypeError, InputError) as error:
            raise InputError(str(error), source.metadata_location) from None
        needed = descriptor.user_sgprs(kernels[name])
        if values.get("user_sgpr_count", needed) < needed:
            raise opening.error(f"{_PREFIX}user_sgpr_count is below the {needed} that are enabled")
    return list(kernels.values())


def _values(block: list[Statement], target: Target) -> dict[str, int]:
    fields = descriptor.fields(target)
    limits = {name: (1 << field.width) - 1 for name, field in fields.items()} | {
        "next_free_vgpr": target.addressable_vgprs,
        "next_free_sgpr": target.addressable_sgprs,
        "group_segment_fixed_size": target.lds_bytes,
    }
    values = {}
    for statement in block:
        name = statement.head.removeprefix(_PREFIX)
        if name not in fields or name == statement.head:
            raise statement.error(f"{statement.head} is no kernel directive of {target}")
        if name in values:
            raise statement.error(f"{statement.head} is given twice")
        [values[name]] = statement.integers(most=1)
        if not 0 <= values[name] <= limits[name]:
            problem = f"operand 1 ({statement.rest}) must be from 0 to {limits[name]}"
            raise statement.error(f"{statement.head}: {problem}")
    return values


def _kernel(name: str, values: dict[str, int], source: Source, target: Target) -> Kernel:
    entries = metadata.maps(source.metadata, "amdhsa.kernels")
    symbol = name + descriptor.DESCRIPTOR_SUFFIX
    entry = next((entry for entry in entries if entry.get(".symbol") == symbol), None)
    if entry is None and entries:
        raise ValueError(f"the metadata has no kernel whose .symbol is {symbol}")
    entry = {".name": name, **(entry or {})}
    interface = metadata.read_interface(entry, source.metadata)
    kernel = descriptor.kernel_from(name, interface, values, target)
    metadata.complete_kernel(kernel, entry)
    descriptor.keep_unusual(kernel, values, target)
    return kernel
