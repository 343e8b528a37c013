"""Compares each way of running a program with the interpreter on its unoptimised IR."""

from __future__ import annotations

import random
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conformance.harness import WrongAnswerError
from conformance.random_programs import runs
from conformance.random_programs.generator import OUTPUT_WORDS, generate
from conformance.random_programs.tree import Program
from lanewise.errors import ExecutionError
from lanewise.frontend import OpenSource
from lanewise.ir.nodes import Module
from lanewise.isa.targets import Target, find_target
from lanewise.passes.options import CompileOptions
from lanewise.passes.pipeline import optimize

TARGETS = ("gfx1030", "gfx1010")


class Way(NamedTuple):
    options: CompileOptions
    run: Callable[[Program, Module, CompileOptions], runs.Arrays]


class Failure(NamedTuple):
    way: Way
    message: str

    @property
    def kind(self) -> str:
        """The message less its particulars, so that one fault is known again in another program."""
        return re.sub(r"<\w+>:[\d:]+|`.*?`|\S*\d\S*", "", self.message.split("\n")[0])[:120]

    @property
    def is_pocls_crash(self) -> bool:
        """Or hang. Either way it gave no answer, so there is nothing to differ from."""
        return self.way.run is runs.on_pocl and self.message.startswith("BrokenProcessPool")

    def __str__(self) -> str:
        if self.is_pocls_crash:
            return "PoCL crashed or hung"
        if self.way.run is runs.on_pocl:
            return f"PoCL: {self.message}"
        way = self.way.options
        limit = f" --max-vgprs {way.max_vgprs}" if way.max_vgprs else ""
        limit += " --preamble" * way.preamble
        return f"-t {way.target.name} --wave {way.wave_size} -O{way.opt}{limit}: {self.message}"


def chips_for(rng: random.Random, targets: Sequence[str]) -> tuple[Target, Target, int]:
    """For -O0 and for an optimised build. They share a wave size, since wave ops can see it."""
    chips = [find_target(name) for name in rng.sample(targets, len(targets))]
    wave_size = rng.choice(chips[0].wave_sizes)
    alike = [chip for chip in chips if _abilities(chip) == _abilities(chips[0])]
    return [chip for chip in alike if wave_size in chip.wave_sizes][-1], chips[0], wave_size


def _abilities(chip: Target) -> tuple[bool, bool]:
    return chip.vliw is None, chip.vliw is None or chip.vliw.has_doubles


def program_for(seed: int, size: int, targets: Sequence[str]) -> Program:
    return generate(seed, size, chips_for(random.Random(-seed), targets)[1])


def ways_for(
    program: Program, targets: Sequence[str] = TARGETS, verify: bool = True, back_end: bool = True
) -> list[Way]:
    """-O0, then an optimised build."""
    rng = random.Random(-program.seed)
    other, chip, wave_size = chips_for(rng, targets)
    optimized = CompileOptions(
        chip,
        wave_size,
        opt=rng.choice((1, 3, *[2] * 10)),
        max_vgprs=rng.choice((None, None, None, *((8, 8, 12) if chip.vliw else (16, 24, 32)))),
        preamble=back_end and rng.random() < 0.1,
        verify=verify,
    )
    run = runs.on_emulator if back_end else runs.optimized_on_interpreter
    return [Way(CompileOptions(other, wave_size, opt=0, verify=verify), run), Way(optimized, run)]


def failures(program: Program, opened: OpenSource, ways: list[Way]) -> Iterator[Failure]:
    @cache
    def expected() -> runs.Arrays:
        module = runs.translate(opened, program)
        try:
            return runs.on_interpreter(program, module, ways[0].options.wave_size)
        except ExecutionError as error:
            raise ValueError(f"the unoptimised IR does not run: {error}") from None

    for way in ways:
        try:
            _compare(program, opened, way, expected)
        except WrongAnswerError as error:
            yield Failure(way, str(error))
        except Exception as error:
            yield Failure(way, _describe(error))


def _compare(
    program: Program, opened: OpenSource, way: Way, expected: Callable[[], runs.Arrays]
) -> None:
    try:
        found = way.run(program, runs.translate(opened, program), way.options)
        _check(expected(), found)
    except (WrongAnswerError, ExecutionError) as error:
        raise WrongAnswerError(f"{_blame(program, opened, way, expected())}: {error}") from None


def _check(expected: runs.Arrays, found: runs.Arrays) -> None:
    for name, words in expected.items():
        for index in np.flatnonzero(words != found[name])[:1]:
            item, word = divmod(index, OUTPUT_WORDS)
            where = f"mine[{word}] of work-item {item}" if name == "out" else f"{name}[{index}]"
            raise WrongAnswerError(
                f"wrong answer\n{where} is {found[name][index]:#x}, not {words[index]:#x}"
            )


def _blame(program: Program, opened: OpenSource, way: Way, expected: runs.Arrays) -> str:
    """The first pass after which the interpreter's result changes."""
    if way.run is runs.on_pocl:
        return "the front end, or PoCL"
    module, ran = runs.translate(opened, program), []

    def observe(name: str, _: float, changed: bool) -> None:
        if changed:
            ran.append(name)
            _check(expected, runs.on_interpreter(program, module, way.options.wave_size))

    try:
        optimize(module, way.options, observe)
    except (WrongAnswerError, ExecutionError):
        return f"the pass '{ran[-1]}'"
    return "the back end"


def _describe(error: BaseException) -> str:
    cause = error
    while cause.__cause__:
        cause = cause.__cause__
    frame = traceback.extract_tb(cause.__traceback__ or error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"{type(error).__name__} in {frame.name} ({place}): {error}"
