"""Unpack packages of Debian's backports into the cache, without installing them."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from pathlib import Path

from conformance import cache

RELEASE = "bookworm"
SUITE = f"{RELEASE}-backports"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def unpacked(name: str, packages: Sequence[str]) -> Path:
    """They are downloaded the first time. The file `version` there has the first one's."""
    return cache.tree(cache.folder("peers") / name, lambda scratch: _unpack(scratch, packages))


def _unpack(scratch: Path, packages: Sequence[str]) -> Path:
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
    _output([*apt, "download", *(f"{package}/{SUITE}" for package in packages)], scratch)
    tree = scratch / "tree"
    for package in scratch.glob("*.deb"):
        _output(["dpkg-deb", "--extract", str(package), str(tree)])
    driver = next(scratch.glob(f"{packages[0]}_*.deb"))
    (tree / "version").write_text(_output(["dpkg-deb", "--field", str(driver), "Version"]))
    return tree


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
