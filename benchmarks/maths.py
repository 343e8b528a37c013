"""Instructions and VGPRs of each maths function, beside ROCm's device library under LLVM -O3."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

from benchmarks.results import static_figures
from conformance import llvm_build
from lanewise.api.compiling import open_shaders
from lanewise.api.settings import Settings

UNARY = (
    "acos acosh asin asinh atan atanh cbrt cos cosh cospi erf erfc exp exp2 exp10 expm1 lgamma log "
    "log10 log1p log2 round rsqrt sin sinh sinpi tan tanh tanpi tgamma"
)
CALLS = [
    *(f"{name}(x)" for name in UNARY.split()),
    *(f"{name}(x, y)" for name in ("atan2", "fmod", "hypot", "pow", "powr", "remainder")),
    *("pow(x, (T)2.4)", "sin(x) * cos(x)"),
]


def kernel(name: str, type: str, call: str) -> str:
    return (
        f"kernel void {name}(global {type}* p, global {type}* q) {{ typedef {type} T;"
        f" size_t i = get_local_id(0); T x = p[i], y = q[i]; p[i] = {call}; }}\n"
    )


def measure(path: Path) -> list[tuple[float, float]]:
    """Each kernel's VGPRs, and its instructions less those of one that only negates."""
    shaders = open_shaders(path, Settings.of())
    base, *rows = (static_figures(shaders[f"k{index}"](), 0) for index in range(len(shaders)))
    return [(row["instructions"] - base["instructions"] + 1, row["vgprs"]) for row in rows]


def main() -> None:
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        for type in ("float", "double"):
            source = Path(folder, f"{type}.cl")
            calls = enumerate(["-x", *CALLS])
            source.write_text("".join(kernel(f"k{index}", type, call) for index, call in calls))
            columns.append(
                list(zip(measure(source), measure(llvm_build.build(source)), strict=True))
            )
    print("| Call | float | VGPRs | double | VGPRs |\n|---|---|---|---|---|")
    for call, *pairs in zip(CALLS, *columns, strict=True):
        cells = [f"{ours[at]} / {theirs[at]}" for ours, theirs in pairs for at in (0, 1)]
        print(f"| `{call.replace('(T)', '')}` | {' | '.join(cells)} |")
    means = [
        statistics.geometric_mean(ours[at] / theirs[at] for ours, theirs in column)
        for column in columns
        for at in (0, 1)
    ]
    print(f"| Geometric mean | {' | '.join(f'{mean:.2f}' for mean in means)} |")


if __name__ == "__main__":
    main()
