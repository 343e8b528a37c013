"""Unpack Mesa's RADV from Debian's backports into the cache, without installing it."""

from __future__ import annotations

import json
import os
from pathlib import Path

from conformance import backports

PACKAGES = ("mesa-vulkan-drivers", "libdrm2", "libdrm-amdgpu1")


def radv_folder() -> Path:
    return backports.unpacked(backports.SUITE, PACKAGES)


def radv_version() -> str:
    return (radv_folder() / "version").read_text()


def radv_environment() -> dict[str, str]:
    """Makes the Vulkan loader find this RADV and no other driver."""
    folder = radv_folder()
    libraries = next(folder.glob("usr/lib/*/libvulkan_radeon.so")).parent
    manifest = folder / "icd.json"
    if not manifest.exists():
        icd = {"library_path": "libvulkan_radeon.so", "api_version": "1.3.0"}
        manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
    return {**os.environ, "LD_LIBRARY_PATH": str(libraries), "VK_ICD_FILENAMES": str(manifest)}
