"""The process that `benchmarks.compile_time` measures. It needs nothing but Lanewise.

Its argument is a request in JSON. It builds code objects, and prints what it measured in JSON.
"""

from __future__ import annotations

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


def cost_when_warm(paths: list[Path], settings: Settings, memory: bool) -> list[float]:
    """The least CPU seconds of a few runs, or else the peak bytes. Neither counts clang."""
    import gc
    import tracemalloc

    build(paths[0], settings)
    costs = []
    for path, runs in zip(paths, (3, 1), strict=True):
        found: list[float] = []
        for _ in range(1 if memory else runs):
            gc.collect()
            if memory:
                tracemalloc.start()
            start = time.process_time()
            build(path, settings)
            seconds = time.process_time() - start
            found.append(tracemalloc.get_traced_memory()[1] if memory else seconds)
            tracemalloc.stop()
        costs.append(min(found))
    return costs


def answer(task: str, files: list[str], entries: str = "", **options: Any) -> object:
    settings, paths = Settings.of(**options), [Path(file) for file in files]
    if task == "passes":
        return time_passes(paths, settings)
    if task in ("time", "memory"):
        return cost_when_warm(paths, settings, task == "memory")
    shaders = build(paths[0], settings, entries)
    return [s.stats.instructions if task == "count" else len(s.binary) for s in shaders]


if __name__ == "__main__":
    print(json.dumps(answer(**json.loads(sys.argv[1]))))
