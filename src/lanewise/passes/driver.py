"""Runs a table of passes: verifying, timing, and skipping what has nothing new to look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

from lanewise.errors import Error, InputError, InternalError, PassError
from lanewise.ir.nodes import Function
from lanewise.passes.context import PassContext

# Called after each pass that ran, with its name, its seconds, and whether it changed anything.
Observer = Callable[[str, float, bool], None]

REQUIRED = -1  # The level of a pass that the back end cannot do without.


@dataclass(frozen=True, slots=True)
class OnModule:
    """Marks a pass that sees the whole module at once."""

    run: Callable[[PassContext], bool]


@dataclass(frozen=True, slots=True)
class Pass:
    name: str
    run: Callable[[Function, PassContext], bool] | OnModule
    lowest_level: int
    summary: str

    @property
    def required(self) -> bool:
        return self.lowest_level == REQUIRED

    @property
    def level(self) -> int:
        return max(self.lowest_level, 0)


class Then(NamedTuple):
    """Runs `triggers`, and then `steps` only if they changed something; up to `rounds` times."""

    triggers: Sequence[Step]
    steps: Sequence[Step]
    rounds: int = 1


Step = str | Then


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn a crash into an InternalError that names the pass."""
    try:
        yield
    except InternalError as error:
        raise PassError(f"in the pass '{name}': {error.message}", error.location) from error
    except Error:
        raise
    except MemoryError:
        raise Error(f"out of memory in the pass '{name}'") from None
    except Exception as error:
        raise PassError(f"in the pass '{name}': {error!r}") from error


class Driver:
    def __init__(
        self, passes: Mapping[str, Pass], context: PassContext, observer: Observer | None = None
    ) -> None:
        self._passes = passes
        self._context = context
        self._observer = observer
        # The passes that have seen each function since it last changed.
        self._seen: dict[Function, set[str]] = {}
        for name in sorted(context.options.disabled_passes):
            if name not in passes or passes[name].required:
                problem = "cannot be switched off" if name in passes else "does not exist"
                optional = ", ".join(entry.name for entry in passes.values() if not entry.required)
                raise InputError(f"the pass '{name}' {problem}; the optional ones are {optional}")

    def run(self, steps: Sequence[Step]) -> bool:
        changed = False
        for step in steps:
            if isinstance(step, str):
                changed |= self._run_pass(self._passes[step])
                continue
            for _ in range(step.rounds):
                if not self.run(step.triggers):
                    break
                self.run(step.steps)
                changed = True
        return changed

    def verify(self) -> None:
        if self._context.options.verify:
            from lanewise.analysis.verify import verify_module

            verify_module(self._context.module)

    def _run_pass(self, entry: Pass) -> bool:
        options = self._context.options
        if options.opt < entry.level or entry.name in options.disabled_passes:
            return False
        functions = self._context.module.functions
        stale = [f for f in functions if entry.name not in self._seen.setdefault(f, set())]
        if not stale:
            return False
        start = perf_counter()
        with blamed_on(entry.name):
            changed = self._apply(entry, stale)
            seconds = perf_counter() - start
            if changed:
                self.verify()
        if self._observer:
            self._observer(entry.name, seconds, changed)
        return changed

    def _apply(self, entry: Pass, stale: list[Function]) -> bool:
        run = entry.run
        if isinstance(run, OnModule):
            changed = list(self._context.module.functions) if run.run(self._context) else []
        else:
            changed = [function for function in stale if run(function, self._context)]
        for function in changed:
            self._seen[function] = {entry.name}
        for function in stale:
            self._seen[function].add(entry.name)
        return bool(changed)
