"""Build OpenCL C with LLVM 22 at -O3: the emulator's oracle, and the benchmarks' peer.

Needs Debian's clang-22, llvm-22, lld-22, libclc-22 and rocm-device-libs.
"""

from __future__ import annotations

import functools
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from conformance.cache import RejectedError, cached

TRIPLE = "amdgcn-amd-amdhsa"
TIMEOUT_SECONDS = 600
CLANG = (
    *("clang-22", "-x", "cl", "-cl-std=CL1.2", "-Wno-error=incompatible-pointer-types"),
    *("-O3", "-cl-kernel-arg-info"),
)
_IMAGES = re.compile(r"\b(sampler_t|image[123]d\w*_t)\b")
_KERNEL = re.compile(r"^define .*amdgpu_kernel void @(\w+)\(", re.MULTILINE)


def build(source: Path, target: str = "gfx1030", flags: Sequence[str] = ()) -> Path:
    """The path of a cached code object for `source`. Raises RejectedError if LLVM refuses it."""
    key = [version(), *_front_end(source, target, flags), *texts(source, flags)]
    return cached("llvm", key, ".hsaco", lambda folder: build_in(folder, source, target, flags))


def build_in(folder: Path, source: Path, target: str, flags: Sequence[str] = ()) -> Path:
    """Build afresh, leaving kernel.ll, kernel.bc, kernel.o and kernel.hsaco in `folder`."""
    relocatable, linked = folder / "kernel.o", folder / "kernel.hsaco"
    bitcode = kernels_only(_front_end(source, target, flags), source, folder / "kernel.bc")
    run("llc-22", "-O3", f"-mcpu={target}", "-filetype=obj", bitcode, "-o", relocatable)
    run("ld.lld-22", "-shared", "--no-undefined", relocatable, "-o", linked)
    return linked


def build_at_once(source: Path, target: str, flags: Sequence[str], output: Path) -> None:
    """With one command, as a user would. The code object has each kernel's callable twin too."""
    run(*_front_end(source, target, flags), source, "-o", output)


def kernels_only(clang: Sequence[str], source: Path, result: Path) -> Path:
    """LLVM IR, as text or bitcode by its suffix, less the callable twin of each kernel."""
    text = result.with_suffix(".ll")
    run(*clang, "-S", "-emit-llvm", source, "-o", text)
    kernels = ",".join(kernel_names(text.read_text(errors="replace")))
    keep = f"-internalize-public-api-list={kernels}"
    form = ["-S"] * (result == text)
    run("opt-22", "-passes=internalize,globaldce", keep, *form, text, "-o", result)
    return result


def kernel_names(ir: str) -> list[str]:
    return _KERNEL.findall(ir)


def check_syntax(source: Path, flags: Sequence[str] = ()) -> None:
    """Raises RejectedError if clang does not accept `source`."""
    run(*_front_end(source, "gfx1030", flags), "-fsyntax-only", source)


def rocm_knows(target: str) -> bool:
    ocml = packaged_file("rocm-device-libs", "ocml.bc")
    return ocml.with_name(f"oclc_isa_version_{target.removeprefix('gfx')}.bc").exists()


def _front_end(source: Path, target: str, flags: Sequence[str]) -> list[str]:
    machine = ["-target", TRIPLE, f"-mcpu={target}"]
    return [*CLANG, *machine, *_libraries(source, target, flags), *flags]


def _libraries(source: Path, target: str, flags: Sequence[str]) -> list[str]:
    """ROCm's device libraries; or libclc for chips newer than they are, unless there are images."""
    rocm = packaged_file("rocm-device-libs", "ocml.bc").parent

    def link_switch(name: str, flag: str) -> list[str]:
        return link(rocm / f"oclc_{name}_{'on' if flag in flags else 'off'}.bc")

    # Debian's libraries have two switches that clang 22 no longer sets.
    switches = [
        *link_switch("daz_opt", "-cl-denorms-are-zero"),
        *link_switch("correctly_rounded_sqrt", "-cl-fp32-correctly-rounded-divide-sqrt"),
    ]
    if rocm_knows(target):
        return ["-mcode-object-version=5", f"--rocm-device-lib-path={rocm}", *switches]
    if not any(_IMAGES.search(text) for text in texts(source, flags)):
        # libclc's get_global_id reads the wrong hidden argument in code object versions 5 and 6.
        libclc = packaged_file("libclc-22", f"{TRIPLE}.bc")
        return ["-mcode-object-version=4", "-nogpulib", *link(libclc)]
    # What ROCm's libraries do for RDNA 2 serves its successors too.
    names = ("opencl", "ocml", "ockl", "oclc_isa_version_1030", "oclc_abi_version_500")
    return [
        "-mcode-object-version=5",
        "-nogpulib",
        *(word for name in names for word in link(rocm / f"{name}.bc")),
        *switches,
        *link_switch("finite_only", "-cl-fast-relaxed-math"),
        *link_switch("unsafe_math", "-cl-fast-relaxed-math"),
        *link_switch("wavefrontsize64", "-mwavefrontsize64"),
    ]


def link(library: Path) -> list[str]:
    return ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]


@functools.cache
def packaged_file(package: str, name: str) -> Path:
    listing = subprocess.run(["dpkg", "-L", package], capture_output=True, text=True, check=True)
    return next(path for path in map(Path, listing.stdout.splitlines()) if path.name == name)


@functools.cache
def version() -> str:
    return run("clang-22", "--version").splitlines()[0]


def texts(source: Path, flags: Sequence[str]) -> list[str]:
    """The source and every file that it can include by a quoted name."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    found: dict[Path, str] = {}
    pending = [source]
    while pending:
        path = pending.pop().resolve()
        if path not in found and path.is_file():
            found[path] = path.read_text(errors="replace")
            names = re.findall(r'#\s*include\s*"(.+?)"', found[path])
            pending += [folder / name for name in names for folder in (path.parent, *folders)]
    return list(found.values())


def run(*command: str | Path) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        raise RejectedError(f"{command[0]}: {errors[0] if errors else done.stderr.strip()[:500]}")
    return done.stdout
