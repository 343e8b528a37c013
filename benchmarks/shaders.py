"""Compare with ACO. Both compilers get the same SPIR-V, and are timed from there."""

from __future__ import annotations

import hashlib
import json
import math
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import mesa
from benchmarks.results import (
    TIME_LIMIT_SECONDS,
    Comparison,
    Result,
    cpu_milliseconds,
    failure,
    measured,
    static_figures,
    time_limit,
)
from conformance.cache import RejectedError
from lanewise import frontend
from lanewise.api.compiling import compile_source
from lanewise.api.settings import Settings
from lanewise.errors import Error
from lanewise.frontend import EntryPoint
from lanewise.frontend.spirv.bindings import descriptor_type
from lanewise.frontend.spirv.entry import workgroup_size
from lanewise.frontend.spirv.enums import Decoration, Storage
from lanewise.frontend.spirv.ports import ports_of
from lanewise.frontend.spirv.types import Form, Type
from lanewise.frontend.spirv.unit import SpirvUnit
from lanewise.interface import UNSIZED, Dimension
from lanewise.isa.occupancy import occupancy

UNSIZED_ARRAY_COUNT = 1024
# VkDescriptorType. The storage form of each of the last three follows it.
_SAMPLER, _COMBINED, _IMAGE, _TEXEL_BUFFER, _UNIFORM_BUFFER = 0, 1, 2, 4, 6
_ATTACHMENT = 10
# VkFormat: four 32-bit channels, but for rgba8 colours.
_ATTRIBUTE_FORMATS = {"uint": 107, "int": 108, "float": 109}
_COLOR_FORMATS = {**_ATTRIBUTE_FORMATS, "float": 37}
_VGPR = re.compile(r"\bv(?:\[\d+:)?(\d+)\b")


def compare(path: Path, settings: Settings, wanted: str, fresh: bool) -> Iterator[Comparison]:
    """Raises an `Error` if the front end does not accept the file."""
    opened = frontend.open_source(path, settings.source)
    entries = opened.entry_points()
    for entry in entries:
        if entry.stage in frontend.SUPPORTED_STAGES and re.search(wanted, entry.name):
            name = path.stem if len(entries) == 1 else f"{path.stem}:{entry.name}"
            unit = opened.unit.spirv_for(entry)
            ours = _ours(unit, entry, settings)
            if ours.figures and not _is_disassembled(settings):
                granule = settings.compiler.target.vgpr_granule(settings.compiler.wave_size)
                ours.figures["vgprs"] += -ours.figures["vgprs"] % granule
            yield Comparison(name, ours, _aco(unit, entry, settings, fresh))


def _is_disassembled(settings: Settings) -> bool:
    """Without a listing, ACO's VGPRs are known only rounded up to the granule."""
    return 8 <= settings.compiler.target.generation <= 11


def _ours(unit: SpirvUnit, entry: EntryPoint, settings: Settings) -> Result:
    from_spirv = Settings(frontend.SourceOptions(*entry), settings.compiler)
    try:
        with time_limit():
            start = cpu_milliseconds()
            shader = compile_source(unit.code, from_spirv)
            return Result(static_figures(shader, cpu_milliseconds() - start), shader.isa)
    except Exception as error:
        return failure(error)


def _aco(unit: SpirvUnit, entry: EntryPoint, settings: Settings, fresh: bool) -> Result:
    target, wave = settings.compiler.target, settings.compiler.wave_size
    # This release of Mesa predates RDNA 4's code names.
    is_named = target.code_names and not target.name.startswith("gfx12")
    family = target.code_names[0] if is_named else target.name

    def make(folder: Path) -> Path:
        request = {"entry": entry.name, "stage": entry.stage, "wave": wave}
        request |= {"descriptors": _descriptors(unit), "formats": _formats(unit, entry)}
        (folder / "row.json").write_bytes(_run_radv(unit.code, json.dumps(request), family))
        return folder / "row.json"

    key = [
        mesa.radv_version(),
        family,
        str(wave),
        entry.name,
        hashlib.sha256(unit.code).hexdigest(),
    ]
    try:
        unit.define()
        row = json.loads(measured("aco", key, make, fresh))
    except RejectedError as error:
        return Result(error=str(error))
    except Error:
        return Result(error="not tried, as its pipeline layout comes from Lanewise's reader")
    listing = re.sub(r"[ \t]*; [0-9a-f ]+$", "", row["listing"], flags=re.MULTILINE)
    highest = max(map(int, _VGPR.findall(listing)), default=0)
    figures = {
        "instructions": row["instructions"],
        "bytes": row["code_size"],
        "vgprs": highest + 1 if _is_disassembled(settings) else row["vgprs"],
        "waves": _waves(row, unit, entry, settings),
        "scratch": row["scratch_size"] // wave,
        "compile_ms": row["compile_ms"],
    }
    return Result(figures, listing)


def _waves(row: dict[str, Any], unit: SpirvUnit, entry: EntryPoint, settings: Settings) -> int:
    """By our formula, since ACO's own figure does not count in whole workgroups."""
    target, wave = settings.compiler.target, settings.compiler.wave_size
    lanes, lds = wave, 0
    if entry.stage == "compute":
        lanes, lds = math.prod(workgroup_size(unit.declared, entry)), row["lds_size"]
    modes = (False, True) if target.generation >= 10 else (False,)
    figures = (target, wave, row["vgprs"], row["sgprs"], lds, lanes)
    return max(occupancy(*figures, workgroup_processor).waves for workgroup_processor in modes)


def _run_radv(code: bytes, request: str, family: str) -> bytes:
    environment = mesa.radv_environment() | {
        "RADV_FORCE_FAMILY": family,
        # Neither compiler culls in a vertex shader, or uses a primitive shader before it must.
        "RADV_DEBUG": "nocache,nonggc,nongg",
        "VK_LOADER_LAYERS_DISABLE": "~implicit~",
        "NODEVICE_SELECT": "1",
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("radv.py")), request]
    command.append(str(TIME_LIMIT_SECONDS))
    done = subprocess.run(command, input=code, capture_output=True, env=environment)
    if done.returncode == -signal.SIGVTALRM:
        raise RejectedError(f"no result after {TIME_LIMIT_SECONDS} seconds of CPU time")
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        raise RejectedError(f"RADV failed ({done.returncode}): {lines[-1] if lines else ''}")
    return done.stdout


def _descriptors(unit: SpirvUnit) -> list[tuple[int, int, int, int]]:
    """The set, binding, type and count of each, for a pipeline layout."""
    declared = unit.declared
    rows = []
    for id, variable in declared.variables.items():
        decorations = declared.decorations_of(id)
        if Decoration.BINDING in decorations:
            held, count = descriptor_type(variable.type)
            slot = (
                decorations.get(Decoration.DESCRIPTOR_SET, [0])[0],
                decorations[Decoration.BINDING][0],
            )
            count = UNSIZED_ARRAY_COUNT if count == UNSIZED else count or 1
            rows.append((*slot, _vulkan_type(held, variable.storage), count))
    return rows


def _formats(unit: SpirvUnit, entry: EntryPoint) -> list[tuple[int, int]]:
    """The location and format of each vertex attribute, or of each colour."""
    declared, vertex = unit.declared, entry.stage == "vertex"
    storage, formats = (
        (Storage.INPUT, _ATTRIBUTE_FORMATS) if vertex else (Storage.OUTPUT, _COLOR_FORMATS)
    )
    ids = [id for id in declared.listed[entry] if declared.variables[id].storage == storage]
    ports = [port for id in ids for port in ports_of(declared, id) if not port.built_in]
    return list({port.dword // 4: formats[port.texel] for port in ports}.items())


def _vulkan_type(held: Type, storage: int) -> int:
    if held.form is Form.SAMPLED_IMAGE:
        return _COMBINED
    if held.image and held.image.attachment:
        return _ATTACHMENT
    if held.image:
        is_buffer = held.image.dimension is Dimension.BUFFER
        return (_TEXEL_BUFFER if is_buffer else _IMAGE) + held.image.storage
    if held.form is Form.SAMPLER:
        return _SAMPLER
    writable = storage == Storage.STORAGE_BUFFER or Decoration.BUFFER_BLOCK in held.qualifiers
    return _UNIFORM_BUFFER + writable
