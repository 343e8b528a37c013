"""The 64-byte kernel descriptor. Its fields go by the names of LLVM's `.amdhsa_` directives."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from lanewise.codeobject.program import Input, Kernel
from lanewise.interface import Interface
from lanewise.isa.occupancy import extra_sgprs
from lanewise.isa.targets import Feature, Target

DESCRIPTOR_BYTES = 64
DESCRIPTOR_SUFFIX = ".kd"

_ENTRY, _RSRC3, _RSRC1, _RSRC2, _PROPERTIES = (8 * offset for offset in (16, 44, 48, 52, 56))
_KEEP_DENORMALS = 3
_USER_INPUTS = tuple(Input)[:7]
_EXCEPTIONS = """fp_ieee_invalid_op fp_denorm_src fp_ieee_div_zero fp_ieee_overflow
    fp_ieee_underflow fp_ieee_inexact int_div_zero"""


class Field(NamedTuple):
    bit: int | None  # None for those that only go into the register counts.
    width: int = 1
    default: int = 0  # LLVM's, for a directive that is left out.
    generations: range = range(6, 13)


_GFX10_ON = range(10, 13)
_FIELDS = {
    "group_segment_fixed_size": Field(0, 32),
    "private_segment_fixed_size": Field(32, 32),
    "kernarg_size": Field(64, 32),
    "user_sgpr_count": Field(_RSRC2 + 1, 5),
    "user_sgpr_private_segment_buffer": Field(_PROPERTIES, generations=range(6, 11)),
    "user_sgpr_dispatch_ptr": Field(_PROPERTIES + 1),
    "user_sgpr_queue_ptr": Field(_PROPERTIES + 2),
    "user_sgpr_kernarg_segment_ptr": Field(_PROPERTIES + 3),
    "user_sgpr_dispatch_id": Field(_PROPERTIES + 4),
    "user_sgpr_flat_scratch_init": Field(_PROPERTIES + 5, generations=range(6, 11)),
    "user_sgpr_private_segment_size": Field(_PROPERTIES + 6),
    "wavefront_size32": Field(_PROPERTIES + 10, 1, 1, _GFX10_ON),
    "uses_dynamic_stack": Field(_PROPERTIES + 11),
    "system_sgpr_private_segment_wavefront_offset": Field(_RSRC2, generations=range(6, 11)),
    "enable_private_segment": Field(_RSRC2, generations=range(11, 13)),
    "system_sgpr_workgroup_id_x": Field(_RSRC2 + 7, 1, 1),
    "system_sgpr_workgroup_id_y": Field(_RSRC2 + 8),
    "system_sgpr_workgroup_id_z": Field(_RSRC2 + 9),
    "system_sgpr_workgroup_info": Field(_RSRC2 + 10),
    "system_vgpr_workitem_id": Field(_RSRC2 + 11, 2),
    "next_free_vgpr": Field(None, 9),
    "next_free_sgpr": Field(None, 7),
    "reserve_vcc": Field(None, 1, 1),
    "reserve_flat_scratch": Field(None, 1, 1, range(7, 11)),
    "reserve_xnack_mask": Field(None, generations=range(8, 13)),
    "float_round_mode_32": Field(_RSRC1 + 12, 2),
    "float_round_mode_16_64": Field(_RSRC1 + 14, 2),
    "float_denorm_mode_32": Field(_RSRC1 + 16, 2),
    "float_denorm_mode_16_64": Field(_RSRC1 + 18, 2, _KEEP_DENORMALS),
    "dx10_clamp": Field(_RSRC1 + 21, 1, 1, range(6, 12)),
    "round_robin_scheduling": Field(_RSRC1 + 21, generations=range(12, 13)),
    "ieee_mode": Field(_RSRC1 + 23, 1, 1, range(6, 12)),
    "fp16_overflow": Field(_RSRC1 + 26, generations=range(9, 13)),
    "workgroup_processor_mode": Field(_RSRC1 + 29, 1, 1, _GFX10_ON),
    "memory_ordered": Field(_RSRC1 + 30, 1, 1, _GFX10_ON),
    "forward_progress": Field(_RSRC1 + 31, 1, 1, _GFX10_ON),
    "shared_vgpr_count": Field(_RSRC3, 4, 0, range(10, 12)),
    "inst_pref_size": Field(_RSRC3 + 4, 8, 0, range(11, 13)),
    **{
        f"exception_{name}": Field(_RSRC2 + bit) for bit, name in enumerate(_EXCEPTIONS.split(), 24)
    },
}
_INPUT_FIELDS = {
    input: f"{'user' if input in _USER_INPUTS else 'system'}_sgpr_{input}" for input in Input
}


@cache
def fields(target: Target) -> dict[str, Field]:
    return {
        name: field for name, field in _FIELDS.items() if target.generation in field.generations
    }


def user_sgprs(kernel: Kernel) -> int:
    return sum(input.dwords for input in _USER_INPUTS if input in kernel.inputs)


def total_sgprs(kernel: Kernel, target: Target) -> int:
    """The SGPRs that the launch allocates, VCC and the like included."""
    if target.has(Feature.SGPR_INIT_BUG):
        return target.addressable_sgprs
    return kernel.sgprs + extra_sgprs(target, kernel.uses_vcc, kernel.uses_flat_scratch)


def values_of(kernel: Kernel, target: Target) -> dict[str, int]:
    """The kernel's directives. Any other keeps its default."""
    ends = [hidden.offset + hidden.size for hidden in kernel.hidden_arguments]
    values = {
        "group_segment_fixed_size": kernel.lds_bytes,
        "private_segment_fixed_size": kernel.scratch_bytes,
        "kernarg_size": -(-max([kernel.interface.argument_bytes, *ends]) // 4) * 4,
        "user_sgpr_count": user_sgprs(kernel),
        **{name: input in kernel.inputs for input, name in _INPUT_FIELDS.items()},
        "wavefront_size32": kernel.wave_size == 32,
        "uses_dynamic_stack": kernel.dynamic_stack,
        "enable_private_segment": kernel.scratch_bytes > 0 or kernel.dynamic_stack,
        "system_vgpr_workitem_id": kernel.local_id_dimensions - 1,
        "next_free_vgpr": kernel.vgprs,
        "next_free_sgpr": kernel.sgprs,
        "reserve_vcc": kernel.uses_vcc,
        "reserve_flat_scratch": kernel.uses_flat_scratch,
        "float_denorm_mode_32": 0 if kernel.flush_denormals else _KEEP_DENORMALS,
        "ieee_mode": kernel.ieee_mode,
        "workgroup_processor_mode": kernel.workgroup_processor,
        **kernel.settings,
    }
    return {name: int(values[name]) for name in fields(target) if name in values}


def kernel_from(symbol: str, interface: Interface, given: dict[str, int], target: Target) -> Kernel:
    """The kernel that has these directives, as far as they go."""
    values = {name: field.default for name, field in fields(target).items()} | given
    return Kernel(
        symbol,
        interface,
        wave_size=32 if values.get("wavefront_size32") else 64,
        vgprs=values["next_free_vgpr"],
        sgprs=values["next_free_sgpr"],
        uses_vcc=bool(values["reserve_vcc"]),
        uses_flat_scratch=bool(values.get("reserve_flat_scratch")),
        lds_bytes=values["group_segment_fixed_size"],
        scratch_bytes=values["private_segment_fixed_size"],
        dynamic_stack=bool(values["uses_dynamic_stack"]),
        inputs=frozenset(input for input, name in _INPUT_FIELDS.items() if values.get(name)),
        local_id_dimensions=min(values["system_vgpr_workitem_id"] + 1, 3),
        flush_denormals=values["float_denorm_mode_32"] == 0,
        ieee_mode=bool(values.get("ieee_mode", True)),
        workgroup_processor=bool(values.get("workgroup_processor_mode")),
    )


def keep_unusual(kernel: Kernel, given: dict[str, int], target: Target) -> None:
    """Put in the kernel's settings whatever its other attributes do not imply."""
    implied = values_of(kernel, target)
    kernel.settings = {
        name: value
        for name, value in given.items()
        if value != implied.get(name, _FIELDS[name].default) and _FIELDS[name].bit is not None
    }


def pack(kernel: Kernel, target: Target, entry_distance: int) -> bytes:
    """`entry_distance` is from the descriptor to the kernel's first instruction."""
    values = values_of(kernel, target)
    bits = entry_distance % (1 << 64) << _ENTRY
    for name, field in fields(target).items():
        if field.bit is not None:
            bits |= values.get(name, field.default) << field.bit
    bits |= (max(kernel.vgprs, 1) - 1) // (256 // kernel.wave_size) << _RSRC1
    if target.sgpr_file is not None:
        bits |= (max(total_sgprs(kernel, target), 1) - 1) // 8 << _RSRC1 + 6
    return bits.to_bytes(DESCRIPTOR_BYTES, "little")


def unpack(descriptor: bytes, target: Target) -> tuple[dict[str, int], int]:
    """The directives that the bytes hold, and the distance to the first instruction."""
    bits = int.from_bytes(descriptor, "little")
    values = {
        name: bits >> field.bit & (1 << field.width) - 1
        for name, field in fields(target).items()
        if field.bit is not None
    }
    return values, int.from_bytes(descriptor[16:24], "little", signed=True)
