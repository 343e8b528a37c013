"""docs/passes.md shows each pass at work on the first of its cases."""

from itertools import zip_longest
from pathlib import Path

from lanewise.passes.pipeline import PASSES
from tests.support.ir import parse
from tests.support.pass_cases import FOLDER, UPDATE, listing, read_cases

PAGE = Path(__file__).parents[2] / "docs" / "passes.md"
HEADING = "## Each pass\n"


def side_by_side(before, after):
    left, right = (["; " + title, *text.splitlines()] for title, text in (before, after))
    width = max(map(len, left))
    if width + max(map(len, right)) > 110:
        return "\n".join([*left, "", *right])
    rows = zip_longest(left, right, fillvalue="")
    return "\n".join(f"{a:{width}}    {b}".rstrip() for a, b in rows)


def section(entry):
    case = read_cases(FOLDER / f"{entry.name}.txt")[0]
    level = "Required." if entry.required else f"From `-O{entry.level}`."
    helpers = ", ".join(f"`{name}`" for name in case.passes if name != entry.name)
    title = f"{case.title} (with {helpers}):" if helpers else f"{case.title}:"
    example = side_by_side(("before", listing(parse(case.source))), ("after", case.expected))
    return f"\n### {entry.name}\n\n{entry.summary} {level}\n\n{title}\n\n```\n{example}\n```\n"


def test_the_page_shows_every_pass():
    introduction, _, found = PAGE.read_text().partition(HEADING)
    wanted = "".join(map(section, PASSES.values()))
    if UPDATE:
        PAGE.write_text(introduction + HEADING + wanted)
    else:
        assert found == wanted, "run this test with LANEWISE_UPDATE=1"
