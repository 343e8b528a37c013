"""How large a page of `lanewise explain` is, and how quickly Chromium answers on it.

python -m benchmarks.explain_page PAGE.html
"""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import median

from tests.support.browser import chromium

# Each action is timed up to the end of the layout that it causes.
_MEASURE = """() => {
    const timed = (target, event) => {
        const start = performance.now();
        target.dispatchEvent(event);
        document.body.getBoundingClientRect();
        return performance.now() - start;
    };
    const press = (key) => timed(document.body, new KeyboardEvent("keydown", {key, bubbles: true}));
    const point = (type) => Array.from({length: 30}, (_, n) => timed(
        document.querySelectorAll("#code .row")[n], new MouseEvent(type, {bubbles: true})));
    press("Home");
    return {
        load: [performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd],
        step: data.steps.slice(1).map(() => press("ArrowRight")),
        hover: point("mouseover"),
        click: point("click"),
    };
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    path = parser.parse_args().page.resolve()
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.goto(path.as_uri())
        instructions = page.text_content(".figures dd")
        print(f"{instructions} instructions, {path.stat().st_size / 1e6:.2f} MB")
        for action, times in page.evaluate(_MEASURE).items():
            if times:
                print(f"{action}: median {median(times):.0f} ms, worst {max(times):.0f} ms")


if __name__ == "__main__":
    main()
