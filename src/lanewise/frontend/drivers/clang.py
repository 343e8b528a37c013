"""Runs clang to turn OpenCL C into LLVM IR, with none of LLVM's passes."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from subprocess import CompletedProcess

from lanewise.errors import Error, InputError, Location, ToolError
from lanewise.frontend.drivers.process import run_tool
from lanewise.frontend.options import SourceOptions
from lanewise.frontend.source import Source

_PROGRAMS = ("clang", *(f"clang-{version}" for version in range(22, 14, -1)))
_OLDEST = 15
# At -O1 clang states what the language promises, and gives `inline` functions their bodies.
# Without -funroll-loops it would mark every loop as one that must not be unrolled.
_COMMON = (
    "-x cl -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -nostdlibinc -emit-llvm "
    "-O1 -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers -fno-strict-aliasing "
    "-funroll-loops "
    "-cl-kernel-arg-info -gline-tables-only -fdebug-compilation-dir=. -fno-discard-value-names "
    "-fno-caret-diagnostics -fno-color-diagnostics -fno-crash-diagnostics "
    "-Wno-error=incompatible-pointer-types -D__IMAGE_SUPPORT__=1"
)
_EXTENSIONS = (
    "subgroup_extended_types subgroup_non_uniform_vote subgroup_ballot subgroup_shuffle "
    "subgroup_non_uniform_arithmetic subgroup_shuffle_relative subgroup_clustered_reduce "
    "extended_bit_ops"
)
_STANDARDS = {"CL1.0": 120, "CL1.1": 120, "CL1.2": 120, "CL2.0": 200, "CL3.0": 300}
_PASSED_ON = frozenset(
    {"-w", "-Werror", "-cl-single-precision-constant", "-cl-denorms-are-zero", "-cl-mad-enable"}
    | {"-cl-fp32-correctly-rounded-divide-sqrt", "-cl-no-signed-zeros", "-cl-finite-math-only"}
    | {"-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"}
)
_WITHOUT_EFFECT = frozenset(
    {"-g", "-cl-opt-disable", "-cl-strict-aliasing", "-cl-kernel-arg-info"}
    | {"-cl-uniform-work-group-size", "-cl-no-subgroup-ifp"}
)
_DIAGNOSTIC = re.compile(r"^(?:(.+?):(\d+):(\d+): |[\w.-]+: )?(?:fatal )?error: (.*)", re.MULTILINE)
_SAVED_ON_WINDOWS = re.compile(rb"file not found|byte order mark")
_ERRORS_SHOWN = 10


def compile_opencl(source: Source, options: SourceOptions) -> bytes:
    """The IR's text, which we read faster than bitcode.

    With no -cl-std, the source is OpenCL C 1.2, or 2.0 if only that accepts it.
    """
    standard, flags = _user_flags(options)
    command = [*find_clang(), *_COMMON.split(), *flags, "-S", "-o", "-"]
    failures = []
    for attempt in [standard] if standard else ["CL1.2", "CL2.0"]:
        done = _run([*command, *_standard_flags(attempt)], source, flags)
        if done.returncode == 0:
            return done.stdout
        failures.append(done.stderr.decode(errors="replace"))
    raise _explain(min(failures, key=lambda text: len(_DIAGNOSTIC.findall(text))), source)


def find_clang() -> list[str]:
    for name in _PROGRAMS:
        path = shutil.which(name)
        if path and (name != "clang" or _version(path) >= _OLDEST):
            return [path]
    wheel = find_spec("ziglang")
    zig = wheel and wheel.origin and shutil.which("zig", path=Path(wheel.origin).parent)
    if not zig:
        raise ToolError(
            f"OpenCL C needs clang {_OLDEST} or later; put it on PATH, "
            "or run: pip install 'lanewise[opencl]'"
        )
    # The wheel has the table of builtins, but not the header with OpenCL's types and constants.
    header = str(Path(__file__).with_name("opencl_base.h"))
    return [
        zig,
        "clang",
        "-cl-no-stdinc",
        "-Xclang",
        "-fdeclare-opencl-builtins",
        "-include",
        header,
    ]


@cache
def _version(path: str) -> int:
    """From the installation's name where that tells, which saves starting it."""
    named = re.search(r"(?:llvm|clang)-(\d+)", str(Path(path).resolve()))
    found = named or re.match(r"(\d+)", run_tool([path, "-dumpversion"]).stdout.decode("latin-1"))
    return int(found[1]) if found else 0


def _user_flags(options: SourceOptions) -> tuple[str | None, list[str]]:
    standard = None
    flags = [f"-D{name}={text}" for name, text in options.macros]
    flags += [f"-I{Path(directory)}" for directory in options.include_dirs]
    flags += ["-mwavefrontsize64"] * (options.wave_size == 64)
    if options.vliw and not options.vliw.has_doubles:  # A literal such as 0.1 is then a float.
        flags += ["-Xclang", "-cl-ext=-cl_khr_fp64,-__opencl_c_fp64"]
    try:
        words = iter(shlex.split(" ".join(options.opencl_flags)))
    except ValueError as error:
        raise InputError(f"the OpenCL options cannot be read: {error}") from None
    for word in words:
        if word in ("-D", "-I", "-U"):
            word += next(words, "")
        if word.startswith("-cl-std=") and word[8:].upper() in _STANDARDS:
            standard = word[8:].upper()
        elif word in _PASSED_ON or (word[:2] in ("-D", "-I", "-U") and word[2:]):
            flags.append(word)
        elif word not in _WITHOUT_EFFECT:
            known = [f"-cl-std={'|'.join(_STANDARDS)}", *sorted(_PASSED_ON | _WITHOUT_EFFECT)]
            raise InputError(
                f"unknown OpenCL option '{word}'; there are -D, -I, {', '.join(known)}"
            )
    if {"-cl-mad-enable", "-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"} & {*flags}:
        flags.append("-ffp-contract=fast")  # Clang's driver does not draw this conclusion.
    return standard, flags


def _standard_flags(standard: str) -> list[str]:
    flags = [f"-cl-std={standard}", f"-D__OPENCL_VERSION__={_STANDARDS[standard]}"]
    if _STANDARDS[standard] >= 200:
        flags += [f"-Dcl_khr_{name}=1" for name in _EXTENSIONS.split()]
    return flags


def _run(command: list[str], source: Source, flags: list[str]) -> CompletedProcess[bytes]:
    """On the files themselves, or on copies if clang cannot read them as they were saved."""
    if source.path and source.path.is_file() and b"\0" not in source.data:
        looks_like_option = source.name.startswith(("-", "@"))
        done = run_tool([*command, "./" * looks_like_option + source.name], source.location)
        if done.returncode == 0 or not _SAVED_ON_WINDOWS.search(done.stderr):
            return done
    from lanewise.frontend.drivers.staging import stage

    folders = [flag[2:] for flag in flags if flag.startswith("-I")]
    staging = stage(source, SourceOptions(include_dirs=folders), ".cl")
    for copy, name in staging.originals.items():
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
        staging.texts[copy] = f'#line 1 "{quoted}"\n{staging.texts[copy]}'
    with staging.folder() as folder:
        main = str(folder / staging.main)
        return run_tool([*command, f"-I{source.directory}", main], source.location)


def _explain(output: str, source: Source) -> Error:
    errors = [
        (Location(file, int(line), int(column)) if file else source.location, message)
        for file, line, column, message in _DIAGNOSTIC.findall(output)
    ]
    if not errors or "PLEASE submit a bug report" in output:
        return ToolError(f"clang failed: {output.strip()[:1000]}", source.location)
    others = [f"{location}: {message}" for location, message in errors[1:_ERRORS_SHOWN]]
    return InputError("\n".join([errors[0][1], *others]), errors[0][0])
