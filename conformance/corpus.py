"""Find piglit's tests and other real inputs, and download Debian's packages if need be."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from conformance import cache

# 1.8 GB of vertex tests that no runner here reads.
_LEFT_PACKED = ("arb_vertex_attrib_64bit", "glsl-4.20")


def find_piglit(given: Path | None = None) -> Path:
    """The folder that holds piglit's `tests` and `generated_tests`."""
    chosen = given or os.environ.get("LANEWISE_PIGLIT")
    top = Path(chosen) if chosen else cache.folder("corpus") / "piglit"
    if not chosen and not top.exists():
        download_piglit(top)
    for root in (top, *top.glob("usr/lib/*/piglit")):
        if (root / "generated_tests").is_dir():
            return root
    raise SystemExit(f"{top} does not hold piglit's tests")


def download_piglit(destination: Path) -> None:
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        subprocess.run(["apt-get", "download", "piglit"], cwd=scratch, check=True)
        package = next(Path(scratch).glob("*.deb"))
        unpacked = Path(scratch) / "unpacked"
        unpacked.mkdir()
        excluded = [f"--exclude=generated_tests/spec/{name}" for name in _LEFT_PACKED]
        archive = ["dpkg-deb", "--fsys-tarfile", str(package)]
        with subprocess.Popen(archive, stdout=subprocess.PIPE) as reader:
            subprocess.run(["tar", "x", "-C", unpacked, *excluded], stdin=reader.stdout, check=True)
        unpacked.rename(destination)


def unpacked_package(name: str) -> Path:
    """The files of a Debian package, which is downloaded into the cache and not installed."""
    top = cache.folder("corpus") / name
    if not top.exists():
        with tempfile.TemporaryDirectory(dir=top.parent) as scratch:
            subprocess.run(["apt-get", "download", name], cwd=scratch, check=True)
            package = next(Path(scratch).glob("*.deb"))
            subprocess.run(["dpkg-deb", "-x", package, Path(scratch) / "unpacked"], check=True)
            (Path(scratch) / "unpacked").rename(top)
    return top
