"""How large a page of `lanewise explain` is, and how quickly Chromium answers on it.

    python -m benchmarks.explain_page [PAGE.html]

With no page, it makes one of a generated shader of over 5,000 instructions. Times are the CPU time
of the page's main thread, with style, layout and paint, so other load hardly disturbs them.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from lanewise.api.outputs import explain
from lanewise.api.settings import Settings
from tests.support.browser import chromium

_STAGES = 160
_POINTED_ROWS = 10
_NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_HEAD = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(push_constant) uniform Push { uint count; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    vec4 v = data[i];
"""
_STAGE = """    if (v.x > {n}.5) {{
        v = normalize(v * data[i + {n}] + v.yzwx);
    }}
    for (uint k = {n}; k < count; k++)
        v = fract(v * {n}.25 + v.wxyz);
"""


def generated_page(folder: Path) -> Path:
    source, page = folder / "long.comp", folder / "long.html"
    stages = "".join(_STAGE.format(n=n) for n in range(_STAGES))
    source.write_text(f"{_HEAD}{stages}    data[i] = v;\n}}\n")
    page.write_text(explain(source, Settings.of()), encoding="utf-8")
    return page


def measure(path: Path) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            page.evaluate(_NEXT_FRAME)
            metrics = session.send("Performance.getMetrics")["metrics"]
            return 1000 * next(row["value"] for row in metrics if row["name"] == "TaskDuration")

        def report(name: str, actions: list[Callable[[], object]]) -> None:
            times, before = [], busy()
            for action in actions:
                action()
                times.append(busy() - before)
                before += times[-1]
            print(f"{name}: median {median(times):.0f} ms, worst {max(times):.0f} ms")

        page.goto(path.resolve().as_uri())
        print(f"load: {busy():.0f} ms")
        steps, instructions = page.evaluate("data.steps.length"), page.text_content(".figures dd")
        print(f"{instructions} instructions, {steps} steps, {path.stat().st_size / 1e6:.2f} MB")
        page.keyboard.press("Home")
        report("step", [partial(page.keyboard.press, "ArrowRight")] * max(steps - 1, 1))
        box = page.locator("#code .lines").bounding_box()
        points = [(box["x"] + 150, box["y"] + 45 * n + 9) for n in range(_POINTED_ROWS)]
        report("hover", [partial(page.mouse.move, *point) for point in points])
        report("click", [partial(page.mouse.click, *point) for point in points])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, nargs="?")
    page = parser.parse_args().page
    with tempfile.TemporaryDirectory() as folder:
        measure(page or generated_page(Path(folder)))


if __name__ == "__main__":
    main()
