"""Hatchling's build hook: compiles the compiler's hot modules with mypyc.

LANEWISE_BUILD chooses: `pure` leaves them as Python, `compiled` fails if they cannot be compiled,
and `auto`, the default, compiles them where it can. An editable install is always pure.
docs/performance.md says what a compiled module must avoid.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MODES = ("auto", "pure", "compiled")
SETUP = """
import os

from mypyc.build import mypycify
from setuptools import setup

QUIET = ["-Wno-misleading-indentation", "-Wno-error"]
# The build has no dependency's types at hand, and the compiled modules need none of them.
options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
# Most of the time goes to Python's own runtime, so a higher level would only slow the build.
extensions = mypycify(
    options + {files!r}, opt_level="1", debug_level="0", group_name="lanewise._hot"
)
if os.name != "nt":
    # gcc spends most of the build on this warning, and no warning may stop an installation.
    for extension in extensions:
        extension.extra_compile_args = [*extension.extra_compile_args, *QUIET]
setup(name="lanewise", packages=[], ext_modules=extensions)
"""


class CompileHotModules(BuildHookInterface):
    scratch: str | None = None

    def dependencies(self) -> list[str]:
        return [] if reason_to_stay_pure() else self.config["compiler"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or build_mode() == "pure":
            return
        problem = reason_to_stay_pure() or self.add_extensions(build_data)
        if problem and build_mode() == "compiled":
            raise SystemExit(f"Lanewise cannot be compiled: {problem}")
        if problem:
            self.app.display_warning(f"Lanewise stays pure Python, which is slower: {problem}")

    def add_extensions(self, build_data: dict[str, Any]) -> str | None:
        """Builds in a copy, to leave the checkout clean. Returns what went wrong, if anything."""
        self.scratch = tempfile.mkdtemp(prefix="lanewise-build-")
        package = Path(self.scratch, "lanewise")
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(self.root, "src", "lanewise"), package, ignore=ignored)
        modules = self.config["modules"]
        files = [f"lanewise/{folder}/{name}.py" for folder in modules for name in modules[folder]]
        Path(self.scratch, "setup.py").write_text(SETUP.format(files=files))
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--build-lib", "built"]
        if status := subprocess.run(command, cwd=self.scratch).returncode:
            return f"mypyc or the C compiler failed with status {status}"
        built = Path(self.scratch, "built")
        for path in sorted(built.rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}")):
            build_data["force_include"][str(path)] = path.relative_to(built).as_posix()
        build_data.update(pure_python=False, infer_tag=True)
        return None

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)


def build_mode() -> str:
    mode = os.environ.get("LANEWISE_BUILD") or "auto"
    if mode not in MODES:
        raise SystemExit(f"LANEWISE_BUILD is one of {', '.join(MODES)}, not '{mode}'")
    return mode


def reason_to_stay_pure() -> str | None:
    """What can be told before mypyc is installed and run."""
    if build_mode() == "pure":
        return "LANEWISE_BUILD=pure"
    if sys.implementation.name != "cpython":
        return "mypyc needs CPython"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's C headers are not installed"
    # Python names no compiler on Windows, where setuptools looks for one by itself.
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "")
    if compiler and not shutil.which(compiler[0]):
        return f"there is no C compiler '{compiler[0]}'"
    return None
