"""The page of `explain`, in Chromium."""

import random
import re
from itertools import combinations

import pytest

import lanewise
from lanewise.cli.main import run_command
from lanewise.report.explain.passes import known_passes
from tests.support.browser import chromium

HOSTILE = "</script><!-- <script>window.hacked = 1</script> <img src=x onerror=hacked=1> {{ 7*7 }}"


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 1500, "height": 1400})


@pytest.fixture
def visit(tab):
    """Opens the page for a file. A script error, or any request for another file, fails."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url.endswith(".html") or problems.append(request.url),
    }

    def open_page(path, *options):
        page = path.with_name("".join([path.name, *options, ".html"]))
        assert page.exists() or run_command(["explain", str(path), "-o", str(page), *options]) == 0
        tab.goto(page.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems


def texts(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


def row(page, panel, text):
    return page.locator(f"#{panel} .row", has_text=text).first


def test_hovering_links_source_ir_and_code(visit, branchy):
    page = visit(branchy)
    row(page, "source", "sqrt(x)").hover()
    assert any("sqrt_approx" in text for text in texts(page, "#pass .linked"))
    assert any("v_sqrt_f32" in text for text in texts(page, "#code .linked"))
    assert set(texts(page, ".row.linked .line")) == {"8"}
    assert page.locator(".node.linked").count() >= 1

    row(page, "code", "v_fma").hover()
    assert texts(page, "#source .linked .line") == ["10"]
    row(page, "code", "v_sqrt_f32").hover()
    assert re.search(r"[Ss]quare root.*Live: \d+ VGPRs", page.text_content("#help"))


def test_a_click_pins_a_line_through_the_passes(visit, branchy):
    page = visit(branchy)
    row(page, "source", "sqrt(x)").click()
    page.mouse.move(0, 0)
    for key, instruction in (("Home", "sqrt"), ("End", "v_sqrt_f32")):
        page.keyboard.press(key)
        assert any(instruction in text for text in texts(page, "#pass .pinned"))
    page.keyboard.press("Escape")
    assert page.locator(".pinned").count() == 0


def test_a_click_brings_distant_code_into_view(visit, branchy, tmp_path):
    path = tmp_path / "long.comp"
    path.write_text(branchy.read_text().replace("if (i %", "x = x * x + 0.5; " * 200 + "\nif (i %"))
    page = visit(path)
    assert not any("v_sqrt_f32" in text for text in texts(page, "#code .row"))
    row(page, "source", "sqrt(x)").click()
    assert any("v_sqrt_f32" in text for text in texts(page, "#code .pinned"))


def test_stepping_marks_each_passs_changes(visit, branchy):
    page = visit(branchy)
    page.locator("#timeline [title^='fuse:']").click()
    assert page.text_content("#pass-summary") == known_passes(False)["fuse"].summary
    assert any("= fma " in text for text in texts(page, "#pass .row.added"))
    assert any("= fadd " in text for text in texts(page, "#pass .row.removed"))
    assert not any("sqrt_approx" in text for text in texts(page, "#pass .row:is(.added, .removed)"))

    page.keyboard.press("ArrowLeft")
    assert page.text_content("#pass-name") != "fuse"
    page.click("#next")
    page.uncheck("#show-changes")
    assert page.text_content("#pass-name") == "fuse"
    assert page.locator("#pass .row:is(.added, .removed)").count() == 0


def test_the_last_step_rebuilt_from_edits_is_the_listing(visit, branchy):
    page = visit(branchy)
    page.keyboard.press("End")
    listing = lanewise.compile(branchy).isa.partition("\nmain:\n")[2].partition("\n\n")[0]
    expected = [line.strip() for line in listing.splitlines() if line.startswith("  ")]
    assert texts(page, "#pass .row:not(.removed, .label) .text") == ["function main", *expected]


def test_branches_are_told_apart(visit, branchy):
    page = visit(branchy)
    assert [text[-6:] for text in texts(page, ".node.divergent")] == ["line 7"]
    assert {text[-6:] for text in texts(page, ".node.uniform")} == {"line 9"}
    page.select_option("#graph-of", "code")
    assert page.locator(".node.divergent").count() == 1
    page.select_option("#graph-of", "pass")
    page.keyboard.press("Home")
    assert page.locator(".node.unknown").count() == 2


def test_any_graph_is_laid_out_without_overlaps(visit, branchy):
    rng = random.Random(3)
    graphs = [
        [rng.sample(range(size), min(rng.choice([0, 1, 1, 2, 2]), size)) for _ in range(size)]
        for size in [*range(1, 30)] * 2
    ]
    layouts = visit(branchy).evaluate(
        """graphs => graphs.map(layOut).map(({boxes, edges, width}) => {
            const plain = ({x, y, width}) => [x, y, width];
            const ways = edges.map((e) => [e.back, boxes[e.from].y, boxes[e.to].y]);
            const items = new Set([...boxes, ...edges.flatMap((e) => e.way)]);
            return [[...items].map(plain), ways, width];
        })""",
        graphs,
    )
    for graph, (items, ways, width) in zip(graphs, layouts, strict=True):
        assert len(ways) == sum(map(len, graph))
        assert all(back == (end <= start) for back, start, end in ways)
        assert all(size / 2 <= x <= width - size / 2 for x, _, size in items)
        for (x, y, size), (other_x, other_y, other_size) in combinations(items, 2):
            assert y != other_y or abs(x - other_x) > (size + other_size) / 2


def test_the_plot_has_the_occupancy_step_and_leads_to_the_code(visit, branchy):
    page = visit(branchy, "-tgfx900")
    assert {"24", "10 waves"} <= set(texts(page, "#pressure text"))  # 256 VGPRs, in fours.
    box = page.locator("#pressure .canvas").bounding_box()
    page.mouse.click(box["x"] + box["width"] - 5, box["y"] + 40)
    assert texts(page, "#code .cursor .text") == ["s_endpgm"]


def test_source_and_names_stay_text(visit, branchy, tmp_path):
    path = tmp_path / "<b onclick=x>&amp;.comp"
    path.write_text(branchy.read_text().replace("sqrt(x)", f"x / float(i / n) /* {HOSTILE} */"))
    page = visit(path)
    assert HOSTILE in row(page, "source", "hacked").text_content()
    assert page.evaluate("[window.hacked, document.scripts.length]") == [None, 2]
    assert page.locator("img, b").count() == 0
    assert path.name in page.title() and path.name in page.text_content("h1")

    page.locator("#findings li button", has_text="divi").first.click()
    assert texts(page, "#source .pinned .line") == ["8"]


def test_a_code_object_shows_what_there_is(visit, llvm_objects):
    page = visit(llvm_objects / "lines.hsaco")
    row(page, "code", "ds_write").hover()
    assert texts(page, "#source .linked .text") == ["tile[i] = data[32 * i];"]
    assert page.locator("#stepper").count() == 0

    page = visit(llvm_objects / "bare.hsaco")
    page.keyboard.press("/")
    page.keyboard.type("ds_read")
    assert "no line information" in page.text_content("#source")
    assert len(texts(page, "#code .found")) == 1


def test_a_binary_cannot_pull_other_files_into_the_page(command, tmp_path):
    (tmp_path / "notes.txt").write_text("dear diary\n" * 20)
    ir = command("compile branchy.comp --emit ir").out
    (tmp_path / "moved.lwir").write_text(ir.replace("branchy.comp", "notes.txt"))
    assert command("explain moved.lwir").status == 0
    page = (tmp_path / "moved.lwir.html").read_text()
    assert "notes.txt" in page and "diary" not in page


def test_packets_are_drawn_and_linked(visit, branchy):
    page = visit(branchy, "-t", "cypress")
    stats = lanewise.compile(branchy, "cypress").stats
    assert page.locator("#packets .slot").count() == 5 * stats.alu_packets
    assert page.locator("#packets .slot.filled").count() >= stats.alu_instructions
    root = page.locator("#packets .slot", has_text="SQRT_IEEE")
    assert root.get_attribute("data-at") == "4"
    root.hover()
    assert "sqrt(x)" in texts(page, "#source .linked")[0]
    assert "The square root" in page.text_content("#help")
