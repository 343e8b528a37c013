"""HSA's hidden kernel arguments, for code object versions 4 to 6."""

from __future__ import annotations

from lanewise.codeobject.program import Kernel
from lanewise.emulator.waves import PRIVATE_APERTURE, SHARED_APERTURE
from lanewise.runtime.arguments import Arguments
from lanewise.runtime.grid import Grid


def fill_hidden(arguments: Arguments, kernel: Kernel, grid: Grid) -> None:
    """The rest stay zero: there is no heap, host call service or device-side queue."""
    values = {
        "hidden_shared_base": SHARED_APERTURE >> 32,
        "hidden_private_base": PRIVATE_APERTURE >> 32,
        "hidden_grid_dims": grid.dimensions,
        "hidden_dynamic_lds_size": arguments.lds_bytes - kernel.lds_bytes,
    }
    for axis, groups, local, offset in zip(
        "xyz", grid.groups, grid.local, grid.offset, strict=True
    ):
        values[f"hidden_block_count_{axis}"] = groups
        values[f"hidden_grid_size_{axis}"] = groups * local
        values[f"hidden_group_size_{axis}"] = local
        values[f"hidden_global_offset_{axis}"] = offset
    for hidden in kernel.hidden_arguments:
        wants_printf = hidden.kind == "hidden_printf_buffer"
        value = arguments.printf_buffer() if wants_printf else values.get(hidden.kind, 0)
        contents = (value % 256**hidden.size).to_bytes(hidden.size, "little")
        arguments.segment[hidden.offset : hidden.offset + hidden.size] = contents
