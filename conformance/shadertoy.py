"""Draw the Shadertoy shaders of Debian's Kodi add-on, and compare with Mesa's software renderer."""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import lanewise
from conformance import executors, mesa
from conformance.corpus import unpacked_package
from lanewise.api.shader import interface_of

Picture = NDArray[np.uint8]

_PACKAGE = "kodi-visualization-shadertoy-data"
_RESOURCES = "usr/share/kodi/addons/visualization.shadertoy/resources"
_TIME = 7.3
_TOLERANCE = 3  # Of 255, in each of red, green and blue.
_LEAST_SHARE = 0.99  # Of the pixels.
_SHEET_COLUMNS = 4
_SINE_HASH = re.compile(r"fract\(\s*(?:sin|cos)(\([^;]*\))\s*\*\s*(vec3\([^)]*\)|\d{4,}\.\d*)")
_EXACT_HASH = r"fract(floor\1 * 0.3828125 + 0.0 * \2"
_MATCHES, _BUT_FOR_HASH, _DIFFERS = "matches", "matches but for its hash", "differs"


class Toy(NamedTuple):
    name: str
    path: Path
    channels: dict[int, Picture]


def find_toys(given: Path | None) -> list[Toy]:
    folder = (given or unpacked_package(_PACKAGE)) / _RESOURCES
    presets = json.loads((folder / "presets.json").read_text())["presets"]
    textures = {file: names[:4] for _, file, *names in presets}
    return [
        Toy(
            path.name.partition(".")[0], path, _channels(folder, textures.get(path.name, ["audio"]))
        )
        for path in sorted(folder.glob("shaders/*.frag.glsl"))
        if not path.name.startswith("main_")
    ]


def _channels(folder: Path, names: list[str]) -> dict[int, Picture]:
    return {
        unit: _sound() if name == "audio" else np.array(Image.open(folder / name).convert("RGBA"))
        for unit, name in enumerate(names)
        if name
    }


def _sound() -> Picture:
    """Made up: a spectrum in the first row, and a wave in the second."""
    x = np.linspace(0, 1, 512)
    spectrum = 0.85 * np.exp(-1.2 * x) * (0.8 + 0.2 * np.cos(40 * x))
    wave = 0.5 + 0.25 * np.sin(19 * x) + 0.1 * np.sin(83 * x)
    grey = np.rint(np.array([spectrum, wave]) * 255)
    return np.stack([grey, grey, grey, np.full_like(grey, 255)], -1).astype(np.uint8)


def draw_both(toy: Toy, text: str, options: argparse.Namespace) -> tuple[Picture, Picture]:
    theirs = mesa.draw_shadertoy(text, options.size, _TIME, toy.channels)
    shader = lanewise.compile(
        text, options.target, stage="fragment", wave=options.wave, language="glsl"
    )
    known = {binding.name for binding in interface_of(shader).bindings}
    bound = {f"iChannel{n}": data for n, data in toy.channels.items() if f"iChannel{n}" in known}
    draw = partial(lanewise.render, shader, size=options.size, time=_TIME)
    ours = executors.execute(lambda values, name: draw(bindings=values, executor=name), bound)
    return ours[:, :, :3], theirs[:, :, :3]


def closeness(ours: Picture, theirs: Picture) -> float:
    return float(np.mean(abs(ours.astype(int) - theirs).max(2) <= _TOLERANCE))


def compare(toy: Toy, options: argparse.Namespace) -> tuple[str, str, tuple[Picture, Picture]]:
    """The verdict, the figures behind it, and both pictures.

    `fract(sin(x) * 43758.5)` makes noise of the last bits of a sine, on which no two GPUs agree.
    A shader that differs is drawn again with an exact hash instead, to see if it is the only cause.
    """
    text = toy.path.read_text(errors="replace")
    pair = draw_both(toy, text, options)
    figures = f"{closeness(*pair):7.2%} of the pixels"
    if closeness(*pair) >= _LEAST_SHARE:
        return _MATCHES, figures, pair
    if _SINE_HASH.search(text):
        exact = closeness(*draw_both(toy, _SINE_HASH.sub(_EXACT_HASH, text), options))
        return (
            _BUT_FOR_HASH if exact >= _LEAST_SHARE else _DIFFERS,
            f"{figures}; {exact:.2%} with an exact hash",
            pair,
        )
    return _DIFFERS, figures, pair


def contact_sheet(pairs: list[tuple[Picture, Picture]]) -> Any:
    """Ours, Mesa's, and eight times the difference."""
    cells = [
        np.pad(
            np.hstack([a, b, np.minimum(8 * abs(a - b.astype(int)), 255)]),
            ((2, 2), (4, 4), (0, 0)),
            constant_values=90,
        )
        for a, b in pairs
    ]
    cells += [cells[0] * 0] * (-len(cells) % _SHEET_COLUMNS)
    rows = [
        np.hstack(cells[at : at + _SHEET_COLUMNS]) for at in range(0, len(cells), _SHEET_COLUMNS)
    ]
    return Image.fromarray(np.vstack(rows).astype(np.uint8))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="REGEX", help="draw only the shaders whose names match one")
    add("--package", type=Path, help="the unpacked package (default: download it)")
    add("--target", default="gfx1030")
    add("--wave", type=int, choices=(32, 64))
    add("--size", type=lambda text: tuple(map(int, text.split("x"))), default=(64, 36))
    add("--sheet", type=Path, metavar="PNG", help="write the pictures side by side")
    executors.add_option(parser)
    options = parser.parse_args()
    executors.choose(options)
    toys = find_toys(options.package)
    toys = [t for t in toys if any(re.search(f, t.name) for f in options.filters or [""])]
    pairs, verdicts = [], Counter[str]()
    for toy in toys:
        try:
            verdict, figures, pair = compare(toy, options)
            pairs.append(pair)
        except (lanewise.Error, mesa.MesaError, executors.DisagreementError) as error:
            verdict, figures = _DIFFERS, str(error)
        verdicts[verdict] += 1
        print(f"{toy.name:24} {verdict:25} {figures}", flush=True)
    totals = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    print(f"{len(toys)} shaders against {mesa.renderer()}: {totals}")
    if options.sheet and pairs:
        contact_sheet(pairs).save(options.sheet)
    return 1 if verdicts[_DIFFERS] or not toys else 0


if __name__ == "__main__":
    sys.exit(main())
