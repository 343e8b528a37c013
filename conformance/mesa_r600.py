"""What Mesa's r600 driver compiles GLSL to, on its stand-in for a device that runs nothing."""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from conformance import backports, mesa
from conformance.cache import RejectedError, cached

PACKAGES = ("mesa-libgallium", "mesa-drm-shim", "libegl-mesa0", "libgbm1", "libdrm2")
LIBRARIES = ("libdrm-radeon1", "libdrm-amdgpu1", "libdrm-intel1")
_REFUSED = 3
_MOST_SECONDS, _MOST_BYTES = 10, 3 << 30  # It never finishes one of the tests.


def dump(stages: Mapping[str, str], target: str) -> str:
    """The driver's words and disassembly for a program. Raises RejectedError if it has none."""
    folder = backports.unpacked("mesa-r600", PACKAGES + LIBRARIES)
    shim = next(folder.glob("usr/lib/*/libradeon_noop_drm_shim.so"))
    settings = {
        "LD_LIBRARY_PATH": str(shim.parent),
        "LD_PRELOAD": str(shim),
        "RADEON_GPU_ID": target.upper(),
        "MESA_LOADER_DRIVER_OVERRIDE": "r600",
        "MESA_SHADER_CACHE_DISABLE": "true",
        "R600_DEBUG": "cs,vs,ps",
    }
    request = json.dumps(stages)

    def make(scratch: Path) -> Path:
        done = subprocess.run(
            [sys.executable, "-m", __name__],
            input=request,
            env={**os.environ, **settings},
            cwd=Path(__file__).parents[1],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode == _REFUSED or done.returncode < 0:
            raise RejectedError(done.stdout.strip() or "Mesa crashes, or takes too long")
        if done.returncode:
            raise RuntimeError(f"Mesa's r600 driver does not start: {done.stderr[-400:]}")
        (scratch / "dump").write_text(done.stderr)
        return scratch / "dump"

    key = [(folder / "version").read_text(), target, request]
    return cached("mesa-r600", key, ".txt", make).read_text()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    gl = mesa.open_context()
    try:
        mesa.link(gl, json.load(sys.stdin))
    except mesa.MesaError as error:
        print(error)
        sys.exit(_REFUSED)
