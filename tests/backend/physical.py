"""Blocks of physical code from text, and back."""

from lanewise.backend.gcn.code import CodeBlock
from lanewise.isa.listing import format_instruction
from lanewise.isa.parse import parse_instruction
from lanewise.isa.targets import TARGETS


def blocks_of(lines, target, wave):
    blocks = [CodeBlock(".Lentry")]
    for line in lines:
        if line.endswith(":"):
            blocks.append(CodeBlock(line[:-1]))
            continue
        instruction = parse_instruction(line.removeprefix("soft "), target, wave)
        if line.startswith("soft "):
            instruction.modifiers["soft"] = 1
        blocks[-1].instructions.append(instruction)
    by_label = {block.label: block for block in blocks}
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        branches = [item for item in block.instructions if "branch" in item.name]
        block.successors = [by_label[branch.uses[0].name] for branch in branches]
        ends = [item.name for item in block.instructions[-1:]] in (["s_branch"], ["s_endpgm"])
        if following and not ends:
            block.successors.append(following)
    return blocks


def lines_of(blocks, target, wave):
    lines = []
    for block in blocks:
        lines.append(f"{block.label}:")
        lines += [format_instruction(item, target, wave) for item in block.instructions]
    return lines[1:]


def check(run_pass, chip, text, wave=None, **options):
    """Lines marked + must be added by the pass, those marked - removed, and the rest kept."""
    target = TARGETS[chip]
    wave = wave or target.default_wave
    lines = [line.strip() for line in text.strip().splitlines()]
    before = blocks_of([line.lstrip("- ") for line in lines if line[0] != "+"], target, wave)
    after = blocks_of([line.lstrip("+ ") for line in lines if line[0] != "-"], target, wave)
    run_pass(before, target, wave, **options)
    assert lines_of(before, target, wave) == lines_of(after, target, wave)
    assert not any("soft" in item.modifiers for block in before for item in block.instructions)
