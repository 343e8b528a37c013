"""Puts the finished functions together, with the kernel's descriptor and metadata."""

from __future__ import annotations

from lanewise.backend.common.frame import align_up
from lanewise.backend.gcn.convention import RESERVED_SGPRS_END, STACK_BYTES
from lanewise.backend.gcn.emit import flatten
from lanewise.backend.gcn.peephole import overlaps
from lanewise.backend.gcn.state import Compilation
from lanewise.codeobject.descriptor import user_sgprs
from lanewise.codeobject.program import Kernel, Program
from lanewise.isa.instruction import VCC, Instruction, Label, Reg
from lanewise.isa.targets import Feature


def link_program(c: Compilation) -> Program:
    """Callers come before their callees, and constant data after them all."""
    code = [item for u in reversed(c.units) for item in (Label(u.machine.name), *flatten(u.code))]
    kernel = _describe(c, [item for item in code if isinstance(item, Instruction)])
    return Program(c.options.target, code, [kernel], list(c.frame.data.values()))


def _describe(c: Compilation, instructions: list[Instruction]) -> Kernel:
    entry, allocations = c.units[-1].machine, [unit.allocation for unit in c.units]
    operands = (operand for inst in instructions for operand in (*inst.defs, *inst.uses))
    hidden = {argument for unit in c.units for argument in unit.arguments.hidden}
    packed_ids = c.options.target.has(Feature.PACKED_LOCAL_IDS)
    scratch_bytes = entry.scratch_bytes
    if c.inputs.has_stack:
        scratch_bytes = align_up(scratch_bytes, 16) + STACK_BYTES
    kernel = Kernel(
        entry.name,
        c.module.interface,
        entry.wave_size,
        vgprs=max(
            c.inputs.stage.vgprs,
            1 if packed_ids else c.inputs.local_id_dimensions,
            *(a.vgprs for a in allocations),
        ),
        sgprs=RESERVED_SGPRS_END
        if c.linkage.has_calls
        else max(allocations[0].sgprs, c.inputs.stage.first_user_sgpr),
        uses_vcc=any(overlaps(operand, Reg(VCC, 2)) for operand in operands),
        uses_flat_scratch=c.inputs.uses_flat_scratch(entry),
        spilled_vgprs=sum(len(a.spilled_vgprs) for a in allocations),
        spilled_sgprs=sum(len(a.spilled_sgprs) for a in allocations),
        lds_bytes=c.frame.lds_bytes,
        scratch_bytes=scratch_bytes,
        inputs=frozenset(c.inputs.enabled),
        local_id_dimensions=c.inputs.local_id_dimensions,
        hidden_arguments=sorted(hidden, key=lambda argument: argument.offset),
        flush_denormals=c.module.flush_denormals,
        ieee_mode=False,  # So that min and max need no quieting, and output modifiers work.
        workgroup_processor=c.frame.workgroup_processor,
    )
    if c.inputs.unused_user_sgprs:
        kernel.settings["user_sgpr_count"] = user_sgprs(kernel) + c.inputs.unused_user_sgprs
        kernel.sgprs = max(kernel.sgprs, 16)
    return kernel
