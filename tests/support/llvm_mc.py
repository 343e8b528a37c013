"""LLVM's assembler as the judge of our encodings and listings."""

import io
import re
import subprocess

from elftools.elf.elffile import ELFFile

from lanewise.isa.targets import find_target
from tests.support.oracles import program


def run(text, target, wave_size, *options):
    target = find_target(target) if isinstance(target, str) else target
    command = [program("llvm-mc-22"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={target.name}"]
    if wave_size != target.default_wave:
        command.append("-mattr=+wavefrontsize64")
    return subprocess.run([*command, *options], input=text.encode(), capture_output=True)


def assemble(listing, target, wave_size):
    """The relocatable object that LLVM makes of a listing."""
    result = run(listing, target, wave_size, "-filetype=obj", "-o", "-")
    assert result.returncode == 0 and not result.stderr, result.stderr.decode()[:2000]
    return result.stdout


def section(elf, name):
    return ELFFile(io.BytesIO(elf)).get_section_by_name(name).data()


def assert_assembles(listing, binary, target, wave_size):
    """Check that LLVM turns `listing` into exactly the text section of the code object `binary`."""
    theirs = section(assemble(listing, target, wave_size), ".text")
    ours = section(binary, ".text")
    for offset in range(0, max(len(ours), len(theirs)), 4):
        a, b = (code[offset : offset + 4][::-1].hex() for code in (ours, theirs))
        assert a == b, f"at .text+{offset:#x} we have '{a}' and LLVM has '{b}'"


def encode_lines(lines, target, wave_size):
    """For each instruction, LLVM's own spelling and its bytes, or LLVM's error and None."""
    result = run("\n".join(lines) + "\n", target, wave_size, "-show-encoding")
    errors = dict(re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", result.stderr.decode(), re.M))
    encoded = iter(re.findall(r"^\s*(.*?)\s*; encoding: \[(.*)\]", result.stdout.decode(), re.M))
    results = []
    for number in range(1, len(lines) + 1):
        if str(number) in errors:
            results.append((errors[str(number)], None))
        else:
            text, listed = next(encoded)
            results.append((text, bytes.fromhex(listed.replace("0x", "").replace(",", ""))))
    return results
