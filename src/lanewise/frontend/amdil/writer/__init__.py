"""Writes optimised IR as AMD IL. What IL cannot express is refused by name."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.frontend.amdil.writer import arithmetic, memory, stages, textures
from lanewise.frontend.amdil.writer.structure import Structure
from lanewise.frontend.amdil.writer.text import Text, cannot
from lanewise.ir.nodes import Inst, Module

_VERSIONS = {"compute": "il_cs_2_0", "fragment": "il_ps_2_0"}
_WRITERS = memory.WRITERS | stages.WRITERS | textures.WRITERS


def write_il(module: Module) -> str:
    interface = module.interface
    if interface.stage not in _VERSIONS:
        raise cannot(f"a {interface.stage} shader")
    if len(module.functions) > 1:
        raise cannot(f"the function '{module.functions[1].name}', which was not inlined")
    text = Text(module)
    if interface.stage == "compute":
        if interface.workgroup_size is None:
            raise cannot("a kernel that declares no workgroup size")
        text.declare(f"dcl_num_thread_per_group {', '.join(map(str, interface.workgroup_size))}")
    memory.declare_storage(text)

    def write(inst: Inst) -> None:
        try:
            _WRITERS.get(inst.op, arithmetic.write)(text, inst)
        except UnsupportedError as error:
            error.location = error.location or inst.location
            raise

    Structure(text, module.entry, write).write()
    return "\n".join([_VERSIONS[interface.stage], *text.lines(), "end", ""])
