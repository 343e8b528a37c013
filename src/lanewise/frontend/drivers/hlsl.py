"""HLSL and Slang to SPIR-V with Slang, with Direct3D's layouts, counters and `precise`."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from lanewise.errors import InputError, ToolError
from lanewise.frontend.drivers.hlsl_common import (
    REGISTER_SHIFTS,
    check_wave_size,
    declared_entries,
    without_other_stages,
)
from lanewise.frontend.drivers.hlsl_reflection import describe_resources, describe_varyings
from lanewise.frontend.drivers.slang import WORKER, Reply
from lanewise.frontend.drivers.staging import Staging, stage
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source, Unit
from lanewise.frontend.spirv.bindings import COUNTER_SUFFIX
from lanewise.frontend.spirv.float_rules import make_precise
from lanewise.frontend.spirv.unit import SpirvUnit
from lanewise.ir.nodes import Module

_FLAGS = "-target spirv -whole-program -O0 -g1 -fvk-use-entrypoint-name"
_LANGUAGE_FLAGS = {
    ".hlsl": "-matrix-layout-column-major -fvk-use-dx-layout",
    ".slang": "-matrix-layout-column-major",
}
_ERROR = re.compile(
    r"^(?:fatal |internal )?error[^:\n]*: (.*)(?:\n *--> (.+?):(\d+):(\d+)"
    r"(?:\n.*\|.*)*?\n *\| *\^+ (.*))?",  # The detail follows the carets under the source.
    re.MULTILINE,
)
_LEXER_ERROR = re.compile(r"^(.+)\((\d+)\): (?:fatal )?error \d+: (.*)", re.MULTILINE)
_NO_ENTRY_POINT = "no exported symbols"
_AMBIGUOUS = "ambiguous reference"
_COUNTER_CALL = re.compile(r"\b(\w+)([ \t]*\.[ \t]*)(In|De)crementCounter[ \t]*\([ \t]*\)")
_COUNT = """
uint lanewise_count(RWStructuredBuffer<uint> counter, int step) {
    uint before;
    InterlockedAdd(counter[0], uint(step), before);
    return step > 0 ? before : before - 1;
}
"""
_MASKED_DIFFERENCES = """
uint4 lanewise_msad4(uint reference, uint2 source, uint4 total) {
    uint4 windows = source.x >> uint4(0, 8, 16, 24);
    windows.yzw |= source.y << uint3(24, 16, 8);
    for (uint shift = 0; shift < 32; shift += 8) {
        int wanted = int(reference >> shift & 255);
        if (wanted != 0) total += uint4(abs(int4(windows >> shift & 255) - wanted));
    }
    return total;
}
"""
# HLSL's discard leaves a helper behind.
_DEMOTE = ("-capability", "SPV_EXT_demote_to_helper_invocation")


class Compiled(NamedTuple):
    spirv: SpirvUnit
    reflection: dict[str, Any]


def read_hlsl(source: Source, options: SourceOptions) -> Unit:
    if options.hlsl_compiler == "dxc":
        from lanewise.frontend.drivers.dxc import DxcUnit

        return DxcUnit(source, options)
    if options.hlsl_compiler != "slang":
        raise InputError(f"unknown HLSL compiler '{options.hlsl_compiler}'; choose slang or dxc")
    return SlangUnit(source, options, ".hlsl")


def read_slang(source: Source, options: SourceOptions) -> Unit:
    return SlangUnit(source, options, ".slang")


class SlangUnit:
    """The kernels are compiled together. An entry point of another stage is compiled alone, when
    it is wanted, so that a fault in one does not cost the others."""

    def __init__(self, source: Source, options: SourceOptions, extension: str) -> None:
        self.source, self.options, self.extension = source, options, extension
        self.staging = stage(source, options, extension)
        self.text = self.staging.code
        declared = declared_entries(self.text, source, options)
        self.others = [entry for entry in declared if entry.stage != "compute"]
        for name, text in self.staging.texts.items():
            self.staging.texts[name] = without_other_stages(text)
        _emulate_counters(self.staging)
        _replace_msad4(self.staging)
        kernels = [entry.name for entry in declared if entry.stage == "compute"]
        self.kernels = self._compile_kernels(kernels) if kernels or not self.others else None

    def entry_points(self) -> list[EntryPoint]:
        kernels = self.kernels.spirv.entry_points() if self.kernels else []
        return list(dict.fromkeys([*kernels, *self.others]))

    def spirv_for(self, entry: EntryPoint) -> SpirvUnit:
        return self._compiled(entry).spirv

    def translate(self, entry: EntryPoint) -> Module:
        check_wave_size(self.text, entry.name, self.options.wave_size)
        spirv, reflection = self._compiled(entry)
        module = spirv.translate(entry)
        # Slang loses the qualifier on the way to SPIR-V, so the whole shader gets it.
        if re.search(r"\bprecise\b", self.text):
            make_precise(module)
        if module.interface.wiring:
            module.interface.wiring.convention = "direct3d"
            describe_varyings(module, reflection, placed="vk::location" in self.text)
        describe_resources(module.interface, reflection)
        return module

    def _compiled(self, entry: EntryPoint) -> Compiled:
        if self.kernels and entry.stage == "compute":
            return self.kernels
        demote = _DEMOTE if entry.stage == "fragment" else ()
        return self._accept(self._compile("-entry", entry.name, "-stage", entry.stage, *demote))

    def _compile_kernels(self, kernels: list[str]) -> Compiled:
        if self.options.entry in kernels or self.others:
            names = [name for name in kernels if name == self.options.entry] or kernels
            reply = self._compile(*(word for name in names for word in ("-entry", name)))
            if reply.code:
                return self._accept(reply)
        return self._accept(self._compile())  # Slang finds them, and sees through macros and #if.

    def _accept(self, reply: Reply) -> Compiled:
        if _NO_ENTRY_POINT in reply.messages:
            message = "there is no entry point: none has [numthreads], SV_Position or SV_Target"
            raise InputError(message, self.source.location)
        if not reply.code:
            raise _first_error(reply.messages, self.staging)
        spirv = self.staging.unit(self.source, reply.code, self.options)
        return Compiled(spirv, json.loads(reply.reflection or "{}"))

    def _compile(self, *extra: str) -> Reply:
        arguments = [self.staging.main, *_FLAGS.split(), *_LANGUAGE_FLAGS[self.extension].split()]
        arguments += [f"-D{name}={value}" for name, value in self.options.macros]
        arguments += [f"-I{directory}" for directory in self.staging.search_path]
        arguments += [f"-D{name}={full}" for name, full in _minimum_precision_types(self.text)]
        # With shifts, Slang objects to stages that use one vk::binding for different things.
        if re.search(r"\bregister\s*\(", self.text):
            arguments += REGISTER_SHIFTS.split()
        with self.staging.folder() as folder:
            reply = WORKER.compile(folder, [*arguments, *extra], self.source.location)
            if not reply.code and self.extension == ".hlsl" and _AMBIGUOUS in reply.messages:
                # In old HLSL a loop's counter outlives it, so to Slang two loops over `i` clash.
                scoped = ["-lang", "slang", *arguments, *extra]
                reply = WORKER.compile(folder, scoped, self.source.location)
        return reply


def _emulate_counters(staging: Staging) -> None:
    """Slang has no IncrementCounter for SPIR-V, so each counter becomes a buffer of its own."""
    owners: dict[str, None] = {}

    def rewrite(call: re.Match[str]) -> str:
        owners[call[1]] = None
        return f"lanewise_count({call[1]}{COUNTER_SUFFIX}, {1 if call[3] == 'In' else -1})"

    for name, text in staging.texts.items():
        staging.texts[name] = _COUNTER_CALL.sub(rewrite, text)
    if owners:
        counters = (f"RWStructuredBuffer<uint> {owner}{COUNTER_SUFFIX};" for owner in owners)
        staging.texts[staging.main] += f"\n{_COUNT}{' '.join(counters)}"


def _replace_msad4(staging: Staging) -> None:
    """Slang's own gives wrong sums in SPIR-V."""
    uses = 0
    for name, text in staging.texts.items():
        staging.texts[name], count = re.subn(r"\bmsad4(?=\s*\()", "lanewise_msad4", text)
        uses += count
    if uses:
        staging.texts[staging.main] += f"\n{_MASKED_DIFFERENCES}"


def _minimum_precision_types(code: str) -> list[tuple[str, str]]:
    """Slang lacks min16float and its kin. They may have any greater precision."""
    found = re.findall(r"\b(min1[026]((?:float|u?int)(?:[1-4](?:x[1-4])?)?))\b", code)
    return sorted(set(found))


def _first_error(messages: str, staging: Staging) -> InputError | ToolError:
    found = _ERROR.search(messages)
    if found is None and (found := _LEXER_ERROR.search(messages)):
        return staging.error(found[3], found[1], found[2])
    if found is None:
        return ToolError(f"Slang failed: {staging.restore_names(messages.strip())}")
    summary, file, line, column, detail = found.groups("")
    message = (
        detail if summary.lower() in detail.lower() else ": ".join(filter(None, [summary, detail]))
    )
    return staging.error(message, file or staging.main, line, column)
