"""What is measured of each compiler's code."""

from __future__ import annotations

import resource
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from conformance.cache import cached
from lanewise.api.shader import Shader
from lanewise.codeobject.loaded import CodeObject, Symbol
from lanewise.codeobject.read import read_code_object
from lanewise.errors import Error
from lanewise.isa.decode import decode

TIME_LIMIT_SECONDS = 120


@dataclass(slots=True)
class Result:
    figures: dict[str, float] = field(default_factory=dict)
    listing: str = ""
    error: str = ""


@dataclass(slots=True)
class Comparison:
    name: str
    ours: Result
    peer: Result
    note: str = ""  # Why it was not run, if running was asked for.


def cpu_milliseconds() -> float:
    """Of this thread and finished children. The process's clock is coarse while a timer runs."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (time.thread_time() + children.ru_utime + children.ru_stime)


@contextmanager
def time_limit() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise Error(f"no result after {TIME_LIMIT_SECONDS} seconds of CPU time")

    signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, TIME_LIMIT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def static_figures(shader: Shader, compile_ms: float) -> dict[str, float]:
    """Sizes cover the kernel and every function that it calls."""
    stats = shader.stats
    code = read_code_object(shader.binary, stats.file)
    functions = reachable_functions(code, stats.entry, stats.wave_size)
    return {
        "instructions": sum(functions.values()),
        "bytes": sum(symbol.size for symbol in functions),
        "vgprs": max(stats.vgprs, 1),
        "waves": stats.waves_per_simd,
        "scratch": stats.scratch_bytes,
        "compile_ms": compile_ms,
    }


def reachable_functions(code: CodeObject, entry: str, wave_size: int) -> dict[Symbol, int]:
    """The number of instructions in each. Alone in its object, a kernel is charged for them all."""
    symbols = {symbol.address: symbol for symbol in code.symbols if symbol.is_code}
    kernel = next(loaded for loaded in code.kernels if loaded.kernel.interface.entry == entry)
    pending = [kernel.entry] if len(code.kernels) > 1 else list(symbols)
    found: dict[Symbol, int] = {}
    while pending:
        symbol = symbols.get(pending.pop())
        if symbol and symbol not in found:
            found[symbol], targets = _scan(code, symbol, wave_size)
            pending += targets
    return found


def _scan(code: CodeObject, symbol: Symbol, wave_size: int) -> tuple[int, list[int]]:
    """The instruction count, and the addresses that the function forms from its own."""
    count, address, anchor, targets = 0, symbol.address, None, []
    while address < symbol.address + symbol.size:
        instruction, size = decode(code.image, address, code.target, wave_size)
        count, address = count + 1, address + size
        if instruction.name == "s_getpc_b64":
            anchor = address
        elif anchor is not None and instruction.name == "s_add_u32":
            literal = int.from_bytes(code.image[address - 4 : address], "little", signed=True)
            targets.append(anchor + literal)
            anchor = None
    return count, targets


def measured(name: str, key: list[str], make: Callable[[Path], Path], fresh: bool) -> str:
    """The text of the file that `make` writes, from the cache unless `fresh`."""
    if not fresh:
        return cached(name, key, ".json", make).read_text()
    with tempfile.TemporaryDirectory() as folder:
        return make(Path(folder)).read_text()


def failure(error: Exception) -> Result:
    """One shader's failure, even a crash, must not cost the others' figures."""
    return Result(error=error.message if isinstance(error, Error) else repr(error))
