"""Time `render` on the Shadertoy shaders of Debian's Kodi add-on, from source to picture."""

from __future__ import annotations

import argparse
import os
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

import lanewise
from benchmarks.emulator import add_clock_options, timed
from conformance.shadertoy import Toy, find_toys
from lanewise.api.shader import interface_of

_MARK_SECONDS = 5


def build(toy: Toy, target: str) -> lanewise.Shader:
    text = toy.path.read_text(errors="replace")
    return lanewise.compile(text, target, stage="fragment", language="glsl")


def draw(toy: Toy, shader: lanewise.Shader, size: tuple[int, int]) -> Any:
    known = {binding.name for binding in interface_of(shader).bindings}
    bound = {f"iChannel{n}": data for n, data in toy.channels.items() if f"iChannel{n}" in known}
    return lanewise.render(shader, size=size, bindings=bound, time=7.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", metavar="REGEX")
    add("--package", type=Path, help="the unpacked package (default: download it)")
    add("--target", default="gfx1030")
    add("--size", type=lambda text: tuple(map(int, text.split("x"))), default=(1280, 720))
    add("--again", action="store_true", help="time a second frame too, which translates nothing")
    add_clock_options(parser)
    options = parser.parse_args()
    totals = []
    with tempfile.TemporaryDirectory() as empty:
        toys = [toy for toy in find_toys(options.package) if re.search(options.filter, toy.name)]
        if not options.cached:
            os.environ["XDG_CACHE_HOME"] = empty
        for toy in toys:
            compiling, shader = timed(options.clock, build, toy, options.target)
            frames = [
                timed(options.clock, draw, toy, shader, options.size)[0]
                for _ in range(1 + options.again)
            ]
            totals.append(compiling + frames[0])
            drawn = ", then ".join(f"{seconds:5.2f} s" for seconds in frames)
            print(f"{toy.name:24} compiled in {compiling:5.2f} s, drawn in {drawn}", flush=True)
    quick = sum(total < _MARK_SECONDS for total in totals)
    print(
        f"from source to picture: median {statistics.median(totals):.2f} s, slowest"
        f" {max(totals):.2f} s; {quick} of {len(totals)} in under {_MARK_SECONDS} s"
    )


if __name__ == "__main__":
    main()
