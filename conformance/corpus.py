"""Find piglit's tests and other real inputs, and download Debian's packages if need be."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from conformance import cache

# 1.8 GB of vertex tests that no runner here reads.
_LEFT_PACKED = ("generated_tests/spec/arb_vertex_attrib_64bit", "generated_tests/spec/glsl-4.20")


def find_piglit(given: Path | None = None) -> Path:
    """The folder that holds piglit's `tests` and `generated_tests`."""
    chosen = given or os.environ.get("LANEWISE_PIGLIT")
    top = Path(chosen) if chosen else unpacked_package("piglit", _LEFT_PACKED)
    for root in (top, *top.glob("usr/lib/*/piglit")):
        if (root / "generated_tests").is_dir():
            return root
    raise SystemExit(f"{top} does not hold piglit's tests")


def unpacked_package(name: str, left_packed: Sequence[str] = ()) -> Path:
    """The files of a Debian package, which is downloaded into the cache and not installed."""

    def unpack(scratch: Path) -> Path:
        subprocess.run(["apt-get", "download", name], cwd=scratch, check=True)
        unpacked = scratch / "unpacked"
        unpacked.mkdir()
        archive = ["dpkg-deb", "--fsys-tarfile", *scratch.glob("*.deb")]
        extract = ["tar", "x", "-C", unpacked, *(f"--exclude={part}" for part in left_packed)]
        with subprocess.Popen(archive, stdout=subprocess.PIPE) as reader:
            subprocess.run(extract, stdin=reader.stdout, check=True)
        return unpacked

    return cache.tree(cache.folder("corpus") / name, unpack)
