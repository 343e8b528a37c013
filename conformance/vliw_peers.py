"""The VLIW code of LLVM and of Mesa, each with its own disassembly put into our words."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from conformance import llvm_build, llvm_r600
from conformance.cache import cached
from lanewise.codeobject.read import read_code_object


class PeerShader(NamedTuple):
    name: str
    code: bytes
    lines: list[str]  # One for each instruction, in the order of their addresses.


_OPERAND = re.compile(r"(?<![(\w])-?\|?(?:(?:R\d+|KC\d\[\d+\]|PV)\.[xyzw01_]+|PS\b)")
_REGISTER = re.compile(r"\bR\d+")
_MESA_LINE = re.compile(r"^ ?(\d{4,}) ((?:[0-9A-F]{8} ){1,3}) *(.*)$", re.MULTILINE)
_LLVM_SKIPPED = re.compile(r"\s*(\.|;|-?\d|(Fetch|ALU) clause|$)")

# The peers' names where they are not ours.
_MESA_NAMES = {"ALU_NOP": "NOP", "CF_END": "END", "MEM_RAT_NOCACHE": "MEM_RAT_CACHELESS"}
_LLVM_NAMES = {
    "END_LOOP": "LOOP_END",
    "CONTINUE": "LOOP_CONTINUE",
    "PAD": "NOP",
    "LSHL": "LSHL_INT",
    "LSHR": "LSHR_INT",
    "ASHR": "ASHR_INT",
    "MULHI": "MULHI_UINT",
    "LDS_WRXCHG_RET": "LDS_XCHG_RET",
    "LDS_CMPST_RET": "LDS_CMP_XCHG_RET",
    "LDS_WRXCHG": "LDS_WRITE",
}


def summary(line: str) -> str:
    """What is compared: the mnemonic and the registers, in a packet with channels and signs."""
    slot, name, rest = re.split(r"([A-Z]\w+)", line, maxsplit=1)
    operands = (_OPERAND if ":" in slot else _REGISTER).findall(rest)
    return " ".join([name, *operands, *re.findall(r"\bclamp\b", rest)])


def mesa_shaders(dump: str) -> Iterator[PeerShader]:
    for number, part in enumerate(re.split(r"^bytecode ", dump, flags=re.MULTILINE)[1:]):
        words, lines = [0] * int(part.split()[0]), {}
        for address, dwords, text in _MESA_LINE.findall(part.partition("\n-----")[0]):
            values = [int(word, 16) for word in dwords.split()]
            words[int(address) : int(address) + len(values)] = values
            if len(values) > 1 and not text.startswith("ALU_EXT"):
                lines[int(address)] = _from_mesa(text)
        code = struct.pack(f"<{len(words)}I", *words)
        yield PeerShader(str(number), code, [lines[address] for address in sorted(lines)])


def _from_mesa(text: str) -> str:
    text = re.sub(r"^(\d+ )?([xyzwt]):[MP 01]{0,5}(?= )", r"\2:", text)
    text = re.sub(r", R\d+\.(\s.*)?$", "", text)
    text = text.replace("_sat", "") + " clamp" * ("_sat" in text)
    text = re.sub(r"\bT(\d)\.", lambda found: f"R{124 + int(found[1])}.", text)
    return re.sub(r"[A-Z]\w+", lambda found: _MESA_NAMES.get(found[0], found[0]), text, count=1)


def llvm_shaders(ir: Path, target: str) -> Iterator[PeerShader]:
    def make(folder: Path) -> Path:
        llvm_build.run("llc-22", "-O3", f"-mcpu={target}", ir, "-o", folder / "kernel.s")
        return folder / "kernel.s"

    code = read_code_object(llvm_r600.build(ir, target).read_bytes(), ir.name)
    listing = cached("llvm-r600", [ir.name, target], ".s", make).read_text()
    for loaded in code.kernels:
        name = loaded.kernel.symbol
        body = listing.split(f"\n{name}:")[1].split(".Lfunc_end")[0]
        lines, is_alu = [], False
        for line in body.splitlines():
            is_alu = is_alu or "ALU clause" in line
            if not _LLVM_SKIPPED.match(line) and re.match(r"\s*[A-Z]", line):
                lines.append("x: " * is_alu + _from_llvm(line, target))
        yield PeerShader(name, code.image[loaded.entry : loaded.entry + loaded.code_bytes], lines)


def _from_llvm(line: str, target: str) -> str:
    name, _, rest = line.strip().partition(" ")
    rest += " clamp" * name.endswith("_SAT")
    name = re.sub(r"^VTX_READ_\d+$", "VFETCH", name.removesuffix("_SAT").removeprefix("TEX_"))
    names = _LLVM_NAMES | {"CF_END": "END" if target == "cayman" else "NOP"}
    rest = re.sub(r"T\d+\.[XYZW] \(MASKED\)", "", rest)
    rest = re.sub(r"\.[XYZW01_]+", lambda found: found[0].lower(), re.sub(r"\bT(\d)", r"R\1", rest))
    rest = re.sub(r"KC(\d)\[(\d+)\]", lambda found: f"KC{found[1]}[{int(found[2]) % 32}]", rest)
    return f"{names.get(name, name)} {rest}"
