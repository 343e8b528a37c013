"""What both suites share: outcomes, the command line, sampling, parallel runs and the report."""

from __future__ import annotations

import argparse
import json
import random
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import lanewise
from conformance import executors
from conformance.cache import RejectedError
from conformance.corpus import find_piglit

REPORT_FORMAT = 1
KNOWN = Path(__file__).with_name("known")


class Outcome(StrEnum):
    PASS = "pass"
    WRONG = "wrong answer"
    ERROR = "error"  # A crash, a check of the emulator's, or a test that the runner cannot follow.
    REFUSED = "refused"  # Lanewise said that it cannot compile the source.
    REJECTED = "not accepted"  # By clang or glslang. These alone are left out of the pass rate.


class WrongAnswerError(Exception):
    pass


class Result(NamedTuple):
    file: str
    case: str
    outcome: Outcome
    detail: str = ""

    @property
    def name(self) -> str:
        return f"{self.file} :: {self.case}" if self.case else self.file


Runner = Callable[[Path, str, argparse.Namespace], list[Result]]


def attempt(file: str, case: str, action: Callable[[], object]) -> Result:
    try:
        action()
    except RejectedError as error:
        return Result(file, case, Outcome.REJECTED, str(error))
    except (WrongAnswerError, executors.DisagreementError) as error:
        return Result(file, case, Outcome.WRONG, str(error))
    except lanewise.InputError as error:
        return Result(file, case, Outcome.REFUSED, error.message)
    except Exception as error:
        frame = traceback.extract_tb(
            (error.__cause__ or error).__traceback__ or error.__traceback__
        )[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        return Result(file, case, Outcome.ERROR, f"{type(error).__name__} ({where}): {error}")
    return Result(file, case, Outcome.PASS)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("filters", nargs="*", metavar="REGEX", help="run only the files whose paths match one")
    add("--piglit", type=Path, help="piglit's folder (default: $LANEWISE_PIGLIT, or download it)")
    add("--target", default="gfx1030")
    add("--wave", type=int, choices=(32, 64))
    add("-O", dest="opt", type=int, default=2)
    add("--sample", type=int, metavar="N", help="run N files, chosen by --seed")
    add("--seed", type=int, default=0)
    add("--failed", type=Path, metavar="JSON", help="run only the files that failed in this report")
    add("--jobs", type=int, default=1)
    add("--json", type=Path, metavar="FILE", help="write every case's result")
    add("--known", action="store_true", help="expect the failures listed in conformance/known")
    add("--brief", action="store_true", help="show one case for each kind of failure")
    executors.add_option(parser)
    return parser


def run_suite(
    options: argparse.Namespace,
    find: Callable[[Path], list[Path]],
    run: Runner,
    lists: Sequence[str] = (),
) -> int:
    """Run the chosen files and print the failures. Returns 1 if a result is unexpected.

    `lists` names the files of known failures that apply, where they exist.
    """
    root = find_piglit(options.piglit)
    names = _choose([path.relative_to(root).as_posix() for path in find(root)], options)
    results: list[Result] = []
    for batch in _map(partial(_run_file, run, root, options), names, options.jobs):
        results += batch
        if not options.brief:
            _print_failures(batch)
    if options.brief:
        _print_kinds(results)
    if options.json:
        report = {"format": REPORT_FORMAT, "cases": [result._asdict() for result in results]}
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    _print_totals(results)
    known = [KNOWN / f"{name}.txt" for name in lists if options.known]
    unexpected = _unexpected(results, [path for path in known if path.exists()])
    for result in unexpected if options.known else ():
        print(f"unexpected {result.outcome}: {result.name}")
    return 1 if unexpected or not results else 0


def _choose(names: list[str], options: argparse.Namespace) -> list[str]:
    if options.filters:
        names = [name for name in names if any(re.search(f, name) for f in options.filters)]
    if options.failed:
        cases = json.loads(options.failed.read_text())["cases"]
        failed = {case["file"] for case in cases if _is_failure(case["outcome"])}
        names = [name for name in names if name in failed]
    if options.sample is not None and options.sample < len(names):
        names = sorted(random.Random(options.seed).sample(names, options.sample))
    return names


def _run_file(run: Runner, root: Path, options: argparse.Namespace, name: str) -> list[Result]:
    executors.choose(options)
    return run(root / name, name, options)


def _map(run: Callable[[str], list[Result]], names: list[str], jobs: int) -> Iterator[list[Result]]:
    if jobs == 1:
        yield from map(run, names)
        return
    with ProcessPoolExecutor(jobs) as pool:
        yield from pool.map(run, names)


def _is_failure(outcome: str) -> bool:
    return outcome not in (Outcome.PASS, Outcome.REJECTED)


def _print_failures(results: Iterable[Result]) -> None:
    for result in results:
        if _is_failure(result.outcome):
            print(f"{result.outcome}: {result.name}: {result.detail[:400]}", flush=True)


def _print_kinds(results: list[Result]) -> None:
    kinds: dict[tuple[Outcome, str], list[Result]] = {}
    for result in results:
        if _is_failure(result.outcome):
            shape = re.sub(r"\S*/\S*|'.*?'|-?\d[\w.]*", "", result.detail)[:100]
            key = result.file if result.outcome is Outcome.WRONG else shape
            kinds.setdefault((result.outcome, key), []).append(result)
    for same in sorted(kinds.values(), key=len, reverse=True):
        print(f"{len(same):5} x ", end="")
        _print_failures(same[:1])


def _print_totals(results: list[Result]) -> None:
    counts = Counter(result.outcome for result in results)
    accepted = len(results) - counts[Outcome.REJECTED]
    totals = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome)
    rate = counts[Outcome.PASS] / max(accepted, 1)
    print(f"{len(results)} cases: {totals}; {rate:.1%} of the accepted pass")
    sys.stdout.flush()


def _unexpected(results: list[Result], known: list[Path]) -> list[Result]:
    """Failures that are not listed, and listed cases that pass.

    A line that starts with "? " is a case whose result is undefined, and may go either way.
    """
    lines = [line for path in known for line in path.read_text().splitlines()]
    patterns = [line.split(" # ")[0].strip() for line in lines if line and line[0] != "#"]
    undefined = [pattern[2:] for pattern in patterns if pattern.startswith("? ")]
    failing = [pattern for pattern in patterns if not pattern.startswith("? ")]
    return [
        result
        for result in results
        if result.outcome is not Outcome.REJECTED
        and not any(re.search(p, result.name) for p in undefined)
        and _is_failure(result.outcome) != any(re.search(p, result.name) for p in failing)
    ]
