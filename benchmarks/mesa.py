"""Unpack Mesa's RADV from Debian's backports into the cache, without installing it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path

from conformance import cache

RELEASE = "bookworm"
SUITE = f"{RELEASE}-backports"
PACKAGES = ("mesa-vulkan-drivers", "libdrm2", "libdrm-amdgpu1")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def radv_folder() -> Path:
    """The unpacked packages, which are downloaded the first time."""
    folder = cache.folder("peers") / SUITE
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _unpack(Path(scratch)).rename(folder)
    return folder


def radv_version() -> str:
    return (radv_folder() / "version").read_text()


def radv_environment() -> dict[str, str]:
    """Makes the Vulkan loader find this RADV and no other driver."""
    folder = radv_folder()
    libraries = next(folder.glob("usr/lib/*/libvulkan_radeon.so")).parent
    manifest = str(folder / "icd.json")
    return {**os.environ, "LD_LIBRARY_PATH": str(libraries), "VK_ICD_FILENAMES": manifest}


def _unpack(scratch: Path) -> Path:
    (scratch / "lists" / "partial").mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} {SUITE} main\n")
    settings = {
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": scratch / "lists",
        "Dir::Cache": scratch,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    _output([*apt, "update"])
    _output([*apt, "download", *(f"{package}/{SUITE}" for package in PACKAGES)], scratch)
    unpacked = scratch / "unpacked"
    for package in scratch.glob("*.deb"):
        _output(["dpkg-deb", "--extract", str(package), str(unpacked)])
    driver = next(scratch.glob(f"{PACKAGES[0]}_*.deb"))
    (unpacked / "version").write_text(_output(["dpkg-deb", "--field", str(driver), "Version"]))
    icd = {"library_path": "libvulkan_radeon.so", "api_version": "1.3.0"}
    (unpacked / "icd.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
    return unpacked


def _mirror() -> str:
    listed = _output(["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {RELEASE}"])
    if not listed:
        raise SystemExit(f"apt knows no mirror of Debian {RELEASE}; run apt-get update")
    return listed.split()[0]


def _output(command: list[str], folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()
