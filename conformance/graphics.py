"""Run piglit's vertex and fragment tests for GLSL 1.10, 1.20, 1.30 and 4.00."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from conformance import glslang_library, harness
from conformance.graphics_format import DrawTest, find_draw_tests, read_draw_test
from conformance.graphics_script import DrawScript
from lanewise.api.compiling import compile_pair
from lanewise.api.settings import Settings
from lanewise.isa.targets import find_target


def run_file(path: Path, name: str, options: argparse.Namespace) -> list[harness.Result]:
    return [harness.attempt(name, "", partial(run_test, read_draw_test(path), options))]


def run_test(test: DrawTest, options: argparse.Namespace) -> None:
    settings = Settings.of(options.target, options.wave, options.opt, language="glsl")
    with glslang_library.in_process() if options.warm_glslang else nullcontext():
        shaders = compile_pair(test.fragment, test.vertex, settings)
    script = DrawScript(test, *shaders)
    for line in test.commands:
        script.follow(line)


def find_programmable(options: argparse.Namespace, root: Path) -> list[Path]:
    """Counts the tests that are left out, and lists them if that is wanted."""
    needs = {path: read_draw_test(path).fixed_function() for path in find_draw_tests(root)}
    for path, need in needs.items() if options.list_left_out else ():
        if need:
            print(f"left out: {path.relative_to(root)}: {need}")
    counts = Counter(filter(None, needs.values()))
    reasons = "".join(f"; {count} for {need}" for need, count in counts.most_common())
    print(f"{counts.total()} of {len(needs)} tests are left out{reasons}")
    return [path for path, need in needs.items() if not need]


def main() -> int:
    parser = harness.make_parser(__doc__)
    add = partial(parser.add_argument, action="store_true")
    add("--list-left-out", help="name the tests that need fixed-function state")
    add("--warm-glslang", help="use glslang as a library, which is several times as fast")
    options = parser.parse_args()
    traits = find_target(options.target).vliw
    lists = ["graphics", *["graphics-no-doubles"] * bool(traits and not traits.has_doubles)]
    return harness.run_suite(options, partial(find_programmable, options), run_file, lists)


if __name__ == "__main__":
    sys.exit(main())
