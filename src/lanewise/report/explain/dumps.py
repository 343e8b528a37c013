"""`compile --dump-after`: the program as text, after the passes that the user names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lanewise.ir.text.printer import Printer
from lanewise.isa.targets import Target
from lanewise.passes.driver import Observer
from lanewise.report.explain.passes import find_pass
from lanewise.report.explain.snapshots import Camera, Row

if TYPE_CHECKING:
    from lanewise.backend import Compilation

INPUT, EVERY_PASS = "input", "all"


class Dumper:
    """A named pass is dumped whenever it runs, and `all` wherever the text changes."""

    def __init__(self, wanted: Sequence[str], target: Target, write: Callable[[str], None]) -> None:
        for name in wanted:
            if name not in (INPUT, EVERY_PASS):
                find_pass(name, target)
        self._wanted = wanted
        self._write = write
        self._seen = {EVERY_PASS}
        self._last_text = ""

    def start(self, compilation: Compilation) -> Observer:
        printer, camera = Printer(locations=True), Camera(compilation)

        def text() -> str:
            if camera.sees_machine_code:
                return "".join(map(_line, camera.take().rows))
            return printer.module(compilation.module)

        self._after(INPUT, True, text)
        return lambda name, seconds, changed: self._after(name, changed, text)

    def missed(self) -> list[str]:
        return [name for name in self._wanted if name not in self._seen]

    def _after(self, name: str, changed: bool, describe: Callable[[], str]) -> None:
        self._seen.add(name)
        is_named = name in self._wanted
        if not is_named and not (changed and EVERY_PASS in self._wanted):
            return
        text = describe()
        if is_named or text != self._last_text:
            gap = "\n" if self._last_text else ""
            self._write(f"{gap}; after {name}{'' if changed else ' (no change)'}\n{text}")
        self._last_text = text


def _line(row: Row) -> str:
    return f"{row.text}  at {row.location.line}\n" if row.location else f"{row.text}\n"
