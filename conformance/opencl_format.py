"""Read the files of piglit's OpenCL program tester: a configuration, then test cases."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}
_TYPE = re.compile(r"([a-z]+)(\d*)(?:\[(\d+)\])?")


@dataclass
class Argument:
    index: int
    kind: str  # "value", "buffer", "image" or "sampler".
    values: NDArray[Any]  # A row for each vector, padded from three elements to four.
    width: int = 1
    null: bool = False
    tolerance: float = 0
    in_ulps: bool = False
    properties: dict[str, str] = field(default_factory=dict)


@dataclass
class Case:
    settings: dict[str, str]
    inputs: list[str] = field(default_factory=list)  # As written: see `parse_argument`.
    outputs: list[str] = field(default_factory=list)

    def sizes(self, key: str, default: int) -> tuple[int, ...] | None:
        words = self.settings.get(key, "NULL").split()
        if words[0].upper() == "NULL":
            return None
        used = [int(word, 0) for word in words[: int(self.settings.get("dimensions", "1"))]]
        return (*used, default, default)[:3]


@dataclass
class ProgramTest:
    source: Path
    settings: dict[str, str]
    cases: list[Case]

    @property
    def flags(self) -> list[str]:
        """The compiler's options, each as one word."""
        options = re.sub(r"(-[DI])\s+", r"\1", self.settings.get("build_options", ""))
        version = max(12, int(self.settings.get("clc_version_min", "12")))
        version = min(version, int(self.settings.get("clc_version_max", "20")))
        standard = f"-cl-std=CL{version // 10}.{version % 10}"
        return [standard, f"-D__OPENCL_C_VERSION__={version * 10}", *shlex.split(options)]


def read_program_test(path: Path) -> ProgramTest:
    text = path.read_text(errors="replace")
    if path.suffix == ".cl":
        comment = re.search(r"/\*!(.*?)!\*/", text, re.DOTALL)
        text = comment[1] if comment else ""
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", text))
    settings: dict[str, str] = {}
    cases: list[Case] = []
    for line in map(str.strip, text.splitlines()):
        key, _, value = (part.strip() for part in line.partition(":"))
        if line == "[test]":
            cases.append(Case(dict(settings)))
        elif line == "[program source]":
            break
        elif key == "arg_in":
            cases[-1].inputs.append(value)
        elif key == "arg_out":
            cases[-1].outputs.append(value)
        elif value:
            (cases[-1].settings if cases else settings)[key] = value
    return ProgramTest(path.parent / settings.get("program_source_file", path), settings, cases)


def parse_argument(text: str) -> Argument:
    index, *words = text.split()
    kind = words.pop(0) if words[0] in ("buffer", "image", "sampler") else "value"
    argument = Argument(int(index), kind, np.empty(0))
    if "tolerance" in words:
        start = words.index("tolerance")
        argument.tolerance = _parse_float(words[start + 1])
        argument.in_ulps = words[start + 2 : start + 3] == ["ulp"]
        del words[start : start + 2 + argument.in_ulps]
    if kind in ("image", "sampler"):
        start = words.index("image_type") if kind == "image" else 0
        argument.properties = dict(zip(words[start::2], words[start + 1 :: 2], strict=True))
        del words[start:]
    if words:
        _parse_values(argument, words[0], words[1:])
    return argument


def _parse_values(argument: Argument, type_name: str, words: list[str]) -> None:
    match = _TYPE.fullmatch(type_name)
    assert match, type_name
    dtype, width = np.dtype(DTYPES[match[1]]), int(match[2] or 1)
    count = int(match[3] or max(1, len(words) // width))
    argument.width = width
    argument.null = words[0].upper() == "NULL"
    argument.values = np.zeros((count, 4 if width == 3 else width), dtype)
    if words[0].lower() == "random":
        noise = np.random.default_rng(argument.index).bytes(argument.values.nbytes)
        argument.values[:] = np.frombuffer(noise, dtype).reshape(count, -1)
    elif not argument.null:
        numbers = parse_numbers(words[words[0].lower() == "repeat" :], dtype)
        argument.values[:, :width] = np.resize(numbers, (count, width))


def parse_numbers(words: list[str], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array([_parse_float(word) for word in words]).astype(dtype)
    return np.array([_parse_integer(word) % 2**64 for word in words], np.uint64).astype(dtype)


def _parse_float(word: str) -> float:
    return float.fromhex(word) if "x" in word.lower() else float(word)


def _parse_integer(word: str) -> int:
    return int(word, 8) if re.fullmatch(r"[-+]?0\d+", word) else int(word, 0)


def find_program_tests(root: Path) -> list[Path]:
    """Every file that runs a kernel. The rest of the folder only builds, or is documentation."""
    folders = (root / "tests/cl/program/execute", root / "generated_tests/cl")
    paths = (path for folder in folders for path in folder.rglob("*"))
    return sorted(path for path in paths if path.suffix in (".cl", ".program_test"))
