"""`--format html`, as Chromium shows it."""

import math
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from harness import ROOT

ZOO = ROOT / "tests/run/samples/zoo-version-1.run"
MARKUP = (
    "\"'></title></code></pre></style><img id=bad src=x.png><script>document.write(1)</script>&amp;"
)
WITH_MARKUP = [
    [statement, MARKUP]
    for statement in (
        "UPDATE kernels SET name = ?1, device = ?1",
        "UPDATE sources SET file = file || ?1, text = replace(text, ';', '; // ' || ?1)",
        "UPDATE sites SET file = file || ?",
        "UPDATE blocks SET file = file || ?1, opcodes = ?1 || ' 1'",
        "UPDATE allocations SET name = ?1, kind = ?1",
        "UPDATE instructions SET file = file || ?1, text = ?1, label = ?1",
        "UPDATE cpu_functions SET name = name || ?1, file = file || ?1",
        "UPDATE cpu_frames SET file = file || ?",
        "UPDATE copies SET kind = ?",
        "REPLACE INTO facts VALUES('program', ?1), ('--scope', ?1), ('build_line', ?1)",
        "INSERT INTO notes VALUES('partial', 0, ?1), ('remark', 0, ?1)",
    )
]


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        # A preloaded sanitizer would hang it.
        environment = os.environ | {"LD_PRELOAD": ""}
        browser = playwright.chromium.launch(executable_path=program, env=environment)
        yield browser.new_context(offline=True).new_page()
        browser.close()


@pytest.fixture
def show(kernhone, tab):
    """Opens a report, and checks what must hold for all: it fetches nothing, and its links work."""

    def show(*arguments):
        kernhone("report", "--output=report.html", *arguments)
        address, events = (kernhone.folder / "report.html").as_uri(), []
        listeners = {
            "request": lambda it: events.append(it.url),
            "console": lambda it: events.append(it.text),
        }
        for event, listener in listeners.items():
            tab.on(event, listener)
        tab.set_viewport_size({"width": 1200, "height": 800})
        tab.goto(address)
        for event, listener in listeners.items():
            tab.remove_listener(event, listener)
        assert events == [address]
        links = tab.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
        assert set(links) <= set(
            tab.eval_on_selector_all("[id]", "all => all.map(e => '#' + e.id)")
        )
        return tab

    return show


def boxes(page, selector):
    return page.eval_on_selector_all(
        selector, "all => all.map(e => e.getBoundingClientRect().toJSON())"
    )


def test_each_page_has_the_verdict_and_findings_and_fits_a_phone(kernhone, show, run_of, command):
    run = run_of(command)
    page, text = show(run), kernhone("report", run).stdout
    assert " ".join(text.split()).startswith(page.inner_text("h1").splitlines()[0])
    findings = kernhone.json("report", run)["findings"]
    assert page.locator(".finding .what > strong").all_text_contents() == [
        finding["message"].split(": ")[0] for finding in findings
    ]
    assert page.locator("section table, section .values").count() > 0
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("compares", [False, True], ids=["alone", "compared"])
def test_users_text_stays_text(show, run_of, command, compares):
    before = (
        ["--compare", run_of(command, "DELETE FROM launches", name="a.run")] if compares else []
    )
    page = show(*before, run_of(command, *WITH_MARKUP))
    assert page.locator("#bad, img, script").count() == 0
    assert page.title().endswith(MARKUP)
    assert page.locator(".notice.bad").last.text_content().endswith(f" {MARKUP}.")


def test_a_finding_leads_to_its_annotated_line_and_back(show):
    page = show("--kernel=transpose_tiled", ZOO)
    page.click(".finding .place")
    row = page.locator(":target")
    assert (row.locator("th").inner_text(), row.locator(".amount").inner_text()) == ("54", "73,728")
    assert "= tile[threadIdx.x][threadIdx.y];" in row.inner_text()
    good, bad = boxes(page, ":target .bar i")
    assert bad["width"] / good["width"] == pytest.approx(63488 / 10240, rel=0.03)
    row.locator(".remark").click()
    assert page.locator(":target .cost strong").inner_text() == "63,488"


def test_the_picture_of_a_conflict_stacks_all_lanes_on_one_bank(show):
    page = show("--kernel=transpose_tiled", ZOO)
    assert [page.locator(part).count() for part in (".lane", ".bank", ".thread")] == [32, 32, 32]
    stack = boxes(page, ".used, .waiting")
    assert (len(stack), len({box["x"] for box in stack}), len(boxes(page, ".used"))) == (32, 1, 1)


@pytest.mark.parametrize(("kernel", "sectors"), [("transpose_naive", 32), ("copy_misaligned", 5)])
def test_the_picture_of_sectors_is_as_full_as_they_are(show, kernel, sectors):
    page = show("--top=1", "--kernel", kernel, ZOO)
    moved, used = boxes(page, ".sector"), boxes(page, ".used")
    assert len(moved) == sectors
    share = sum(box["width"] for box in used) / sum(box["width"] for box in moved)
    assert share == pytest.approx(128 / (32 * sectors), rel=0.01)


def test_the_heatmap_has_a_cell_for_each_page_and_the_hot_one_stands_out(show, run_of):
    cells = show(run_of("heatmap")).locator(".heat .writes i")
    assert cells.first.get_attribute("title") == "from byte 0: 12,352 writes"
    colours = cells.evaluate_all("all => all.map(e => getComputedStyle(e).backgroundColor)")
    assert (len(colours), colours.count(colours[0]), colours.count(colours[1])) == (64, 1, 63)


def test_a_kernel_lies_on_the_roofline_where_the_axes_say(show, run_of):
    page = show(run_of("metrics"))
    ticks = {
        (kind, tick.text_content()): float(tick.get_attribute(axis))
        for kind, axis in (("middle", "x"), ("end", "y"))
        for tick in page.locator(f".grid + .{kind}").all()
    }
    x, y = (float(page.get_attribute(".point circle", name)) for name in ("cx", "cy"))
    across = (x - ticks["middle", "1"]) / (ticks["middle", "10"] - ticks["middle", "1"])
    up = (y + 4 - ticks["end", "1,000"]) / (ticks["end", "10,000"] - ticks["end", "1,000"])
    assert (across, up) == pytest.approx((math.log10(2), math.log10(4)), abs=0.01)
    assert "50% of its roof" in page.text_content(".point title")


def test_calls_and_launches_are_as_wide_as_their_time(show, run_of):
    caller, callee = boxes(show(run_of("hotspots")), ".flames i")[-2:]
    assert callee["width"] / caller["width"] == pytest.approx(0.75, abs=0.01)
    assert callee["top"] > caller["top"]
    launches = sorted(
        boxes(show("--per-launch", run_of("trace")), ".launch"), key=lambda box: box["x"]
    )
    assert [box["width"] / launches[0]["width"] for box in launches] == pytest.approx(
        [1, 1.5, 2], abs=0.01
    )


def test_a_run_with_nothing_selected_names_what_ran(show):
    page = show("--kernel=absent", ZOO)
    assert page.inner_text("h1").startswith("No launch matched")
    assert page.locator("main > p > .name").count() == 17
