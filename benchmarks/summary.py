"""Prints the comparisons: geometric means, the worst shaders, and every failure."""

from __future__ import annotations

from statistics import fmean, geometric_mean, median

from benchmarks.results import Comparison

RATIOS = {
    "instructions": "instructions",
    "bytes": "code bytes",
    "vgprs": "VGPRs",
    "compile_ms": "compile CPU ms",
    "executed": "executed",
    "executed_vector": "  vector",
    "executed_memory": "  memory",
}
OUTLIER = 1.3


def ratio(row: Comparison, figure: str) -> float:
    return max(row.ours.figures[figure], 1e-3) / max(row.peer.figures[figure], 1e-3)


def print_summary(peer: str, rows: list[Comparison], worst: int, by: str) -> None:
    both = [row for row in rows if not row.ours.error and not row.peer.error]
    print(f"\nLanewise against {peer}: {len(both)} of {len(rows)} compared")
    if both:
        _print_means(peer, both)
        _print_worst([row for row in both if by in row.ours.figures], worst, by)
    _print_list("Lanewise failed", [(row.name, row.ours.error) for row in rows if row.ours.error])
    _print_list(f"{peer} failed", [(row.name, row.peer.error) for row in rows if row.peer.error])
    _print_list("Not run", [(row.name, row.note) for row in rows if row.note])


def _print_means(peer: str, rows: list[Comparison]) -> None:
    print(f"{'':16}{'ratio':>8}{'Lanewise':>12}{peer:>12}{'shaders':>9}   (geometric mean; totals)")
    for figure, title in RATIOS.items():
        have = [
            row for row in rows if row.ours.figures.get(figure) and row.peer.figures.get(figure)
        ]
        if have:
            mean = geometric_mean(ratio(row, figure) for row in have)
            ours, theirs = (sum(side) for side in _columns(have, figure))
            print(f"{title:16}{mean:8.3f}{ours:12,.0f}{theirs:12,.0f}{len(have):9}")
    for title, figure, combine in (
        ("mean waves/SIMD", "waves", fmean),
        ("use scratch", "scratch", lambda sizes: sum(map(bool, sizes))),
        ("median CPU ms", "compile_ms", median),
    ):
        ours, theirs = (round(combine(side), 2) for side in _columns(rows, figure))
        print(f"{title:24}{ours:12g}{theirs:12g}")
    outliers = sum(ratio(row, "instructions") > OUTLIER for row in rows)
    print(f"{outliers} have over {OUTLIER} times the instructions")
    alone = [r.name for r in rows if r.ours.figures["scratch"] and not r.peer.figures["scratch"]]
    if alone:
        print(f"scratch where {peer} has none: {', '.join(alone)}")


def _columns(rows: list[Comparison], figure: str) -> tuple[list[float], list[float]]:
    return [row.ours.figures[figure] for row in rows], [row.peer.figures[figure] for row in rows]


def _print_worst(rows: list[Comparison], count: int, by: str) -> None:
    shown = list(dict.fromkeys([by, "instructions", "vgprs", "waves"]))
    print(f"\n{'Worst by ' + by:52}{'ratio':>6}" + "".join(f"{figure:>14}" for figure in shown))
    for row in sorted(rows, key=lambda row: -ratio(row, by))[:count]:
        pairs = (f"{row.ours.figures[f]:.0f}/{row.peer.figures[f]:.0f}" for f in shown)
        print(f"{row.name:52}{ratio(row, by):6.2f}" + "".join(f"{pair:>14}" for pair in pairs))


def _print_list(title: str, failures: list[tuple[str, str]]) -> None:
    causes: dict[str, list[str]] = {}
    for name, cause in failures:
        causes.setdefault(cause.partition("\n")[0][:200], []).append(name)
    if failures:
        print(f"\n{title}: {len(failures)}")
    for cause, names in sorted(causes.items(), key=lambda item: -len(item[1])):
        print(f"  {cause}\n    {', '.join(names)}")
