"""The process that `benchmarks.compile_time` measures. It needs nothing but Lanewise.

Its argument is a request in JSON. It builds code objects, and prints what it measured in JSON.
"""

from __future__ import annotations

import gc
import json
import re
import sys
import time
from pathlib import Path
from typing import Any

from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings


def build(path: Path, settings: Settings, entries: str = "", watch: Any = None) -> list[Any]:
    builders = open_shaders(path, settings)
    return [builders[name](watch) for name in builders if re.search(entries, name)]


def time_passes(paths: list[Path], settings: Settings) -> dict[str, float]:
    """CPU seconds, without clang's."""
    seconds: dict[str, float] = {}
    since = time.process_time()

    def charge(name: str) -> None:
        nonlocal since
        before, since = since, time.process_time()
        seconds[name] = seconds.get(name, 0) + since - before

    def watch(_: object) -> Any:
        charge("(reading the IR)")
        return lambda name, *_: charge(name)

    for path in paths:
        for builder in open_shaders(path, settings).values():
            builder(watch)
            charge("(encoding and the rest)")
    return seconds


def least_seconds(path: Path, settings: Settings, runs: int) -> float:
    """Of CPU, without clang's."""
    found = []
    for _ in range(runs):
        gc.collect()
        start = time.process_time()
        build(path, settings)
        found.append(time.process_time() - start)
    return min(found)


def peak_bytes(path: Path, settings: Settings) -> int:
    import tracemalloc

    gc.collect()
    tracemalloc.start()
    builders = open_shaders(path, settings)
    tracemalloc.reset_peak()  # Reading a file reserves far more than it touches.
    for builder in builders.values():
        builder()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def answer(task: str, files: list[str], entries: str = "", **options: Any) -> object:
    settings, paths = Settings.of(**options), [Path(file) for file in files]
    if task == "passes":
        return time_passes(paths, settings)
    shaders = build(paths[0], settings, entries)  # For the next two tasks, a warm-up.
    if task == "time":
        return [least_seconds(path, settings, 2) for path in paths]
    if task == "memory":
        return [peak_bytes(path, settings) for path in paths]
    return [s.stats.instructions if task == "count" else len(s.binary) for s in shaders]


if __name__ == "__main__":
    print(json.dumps(answer(**json.loads(sys.argv[1]))))
