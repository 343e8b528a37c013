"""HLSL to SPIR-V with Microsoft's dxc, for users who ask for it and have it on the PATH."""

from __future__ import annotations

import re
import shutil

from lanewise.errors import InputError, ToolError
from lanewise.frontend.drivers.hlsl_common import REGISTER_SHIFTS, check_wave_size, declared_entries
from lanewise.frontend.drivers.process import run_tool
from lanewise.frontend.drivers.staging import Staging, stage
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import EntryPoint, Source
from lanewise.ir.nodes import Module

# At -O0, dxc still runs the passes that it needs to make its output valid.
_FLAGS = "-spirv -O0 -fspv-debug=line -fspv-target-env=vulkan1.2 -fvk-use-dx-layout"
_PROFILES = {"compute": "cs_6_6", "vertex": "vs_6_6", "fragment": "ps_6_6"}
_ERROR = re.compile(r"^(?:(.+?):(\d+):(\d+): )?(?:fatal )?error: (.*)", re.MULTILINE)


class DxcUnit:
    """dxc compiles one entry point at a time, so they are found in the text."""

    def __init__(self, source: Source, options: SourceOptions) -> None:
        self.source, self.options = source, options
        self.staging = stage(source, options, ".hlsl")

    def entry_points(self) -> list[EntryPoint]:
        found, wanted = (
            declared_entries(self.staging.code, self.source, self.options),
            self.options.entry,
        )
        # A macro may hide the one that the user names.
        hidden = wanted and all(entry.name != wanted for entry in found)
        return [EntryPoint(wanted, self.options.stage or "compute")] if wanted and hidden else found

    def translate(self, entry: EntryPoint) -> Module:
        check_wave_size(self.staging.code, entry.name, self.options.wave_size)
        unit = self.staging.unit(self.source, self._compile(entry), self.options)
        module = unit.translate(entry)
        if module.interface.wiring:
            module.interface.wiring.convention = "direct3d"
        return module

    def _compile(self, entry: EntryPoint) -> bytes:
        program, staging = shutil.which("dxc"), self.staging
        if program is None:
            raise ToolError("dxc was asked for, but it is not on the PATH")
        command = [program, *_FLAGS.split(), "-E", entry.name, "-Fo", "out.spv", staging.main]
        command += ["-T", _PROFILES[entry.stage], *REGISTER_SHIFTS.split()]
        command += [f"-D{name}={value}" for name, value in self.options.macros]
        command += [f"-I{directory}" for directory in staging.search_path]
        if re.search(r"\b(float|u?int)16_t", staging.code):
            command.append("-enable-16bit-types")
        with staging.folder() as folder:
            done = run_tool(command, self.source.location, directory=folder)
            if done.returncode == 0:
                return (folder / "out.spv").read_bytes()
        raise _first_error(done.stderr.decode(errors="replace"), staging)


def _first_error(output: str, staging: Staging) -> InputError | ToolError:
    found = _ERROR.search(output)
    if found is None:
        return ToolError(f"dxc failed: {staging.restore_names(output.strip())}")
    file, line, column, message = found.groups("")
    return staging.error(message, file or staging.main, line, column)
