"""Turns the paths on a command line into jobs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from lanewise.api.loading import is_code_object
from lanewise.api.settings import Settings
from lanewise.cli.batch.job import Job
from lanewise.cli.batch.manifest import (
    MANIFEST_NAME,
    Manifest,
    Options,
    Variant,
    merge,
    shader_files,
)
from lanewise.errors import InputError, Location

_PLAIN = Variant("", {})


def is_tree(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".toml"


def plan_jobs(path: Path, targets: Sequence[str], options: Options) -> list[Job]:
    """For a file, a folder or a manifest. The command line's options win over a manifest's."""
    manifest = _manifest_of(path)
    jobs = []
    for file, variant in _builds(path, manifest):
        # A code object is for one target, whatever was asked for.
        for target in targets[:1] if is_code_object(file) else targets:
            try:
                settings = Settings.of(target, **merge(variant.options, options))
            except InputError as error:
                location = Location(str(manifest.path)) if manifest else None
                raise InputError(error.message, location) from None
            jobs.append(Job(file, settings, variant.name))
    return jobs


def _manifest_of(path: Path) -> Manifest | None:
    if path.is_dir():
        return Manifest(path / MANIFEST_NAME) if (path / MANIFEST_NAME).exists() else None
    return Manifest(path) if is_tree(path) else None


def _builds(path: Path, manifest: Manifest | None) -> Iterator[tuple[Path, Variant]]:
    if manifest is None:
        yield from ((file, _PLAIN) for file in (shader_files(path) if path.is_dir() else [path]))
        return
    for file in sorted({*shader_files(manifest.folder), *manifest.variants} - manifest.excluded):
        yield from ((file, variant) for variant in manifest.variants.get(file, [manifest.default]))
