"""`kernhone heatmap` from end to end."""

import csv
import io

import pytest

from patterns import EMULATOR, PATTERNS, change, every_path, record


def pages(allocation):
    return {page["page"]: (page["reads"], page["writes"]) for page in allocation["pages"]}


@every_path
def test_each_lane_counts_on_its_page_in_every_launch(kernhone, path):
    report = record(kernhone, "heatmap", "copy", *path, "--page-size", "4K", count=3)
    (kernel,) = report["kernels"]
    source, target = kernel["allocations"]
    assert pages(source) == {0: (3 * 1024, 0), 1: (3 * 512, 0)}
    assert pages(target) == {0: (0, 3 * 1024), 1: (0, 3 * 512)}
    assert [(one["size"], one["page_count"], one["kind"]) for one in (source, target)] == [
        (10000, 3, "device"),
        (65536, 16, "device"),
    ]
    assert source["pages"][1]["address"] == source["address"] + 4096
    assert (report["reads"], report["writes"], report["findings"]) == (4608, 4608, [])
    assert kernel["outside_allocations"] == {"reads": 0, "writes": 0}


@every_path
def test_a_crowded_page_is_found_and_an_atomic_is_both(kernhone, path):
    report = record(kernhone, "heatmap", "crowd", *path, "--page-size", "1K")
    (allocation,) = report["kernels"][0]["allocations"]
    assert pages(allocation) == {0: (193 * 64,) * 2} | dict.fromkeys(range(1, 64), (64, 64))
    (finding,) = report["findings"]
    assert (finding["kind"], finding["cost"]["value"]) == ("hot-pages", 2 * (193 * 64 - 256))
    assert "own copy" in finding["advice"]


@pytest.mark.parametrize(
    ("pattern", "count", "size", "found"),
    [
        ("reread", 15, "8K", []),
        ("reread", 16, "8K", [("reread", 15 * 2048)]),
        ("pinned", 7, "8K", []),
        ("pinned", 8, "8K", [("host-memory", 7 * 2048)]),
        ("accumulate", 15, "256", []),
        ("accumulate", 16, "256", [("rewritten", 15 * 64)]),
        ("copy", 50, "256", []),
    ],
)
def test_reuse_within_a_launch_is_found(kernhone, pattern, count, size, found):
    report = record(kernhone, "heatmap", pattern, *EMULATOR, "--page-size", size, count=count)
    assert [(each["kind"], each["cost"]["value"]) for each in report["findings"]] == found


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        (None, 65536),
        ("256", 256),
        ("4k", 4096),
        (" 4 KiB ", 4096),
        ("1MB", 1 << 20),
        ("1T", 1 << 40),
    ],
)
def test_a_page_size_is_read_as_typed_and_kept(kernhone, typed, size):
    options = ("--page-size", typed) if typed else ()
    report = record(kernhone, "heatmap", "copy", *EMULATOR, *options)
    assert report["page_size"] == size
    assert kernhone.json("report", report["run_id"]) == report


@pytest.mark.parametrize("typed", ["", "0", "1000", "3K", "-4K", "4KK", "4.0K", "2T", "9" * 30])
def test_a_wrong_page_size_is_refused(kernhone, typed):
    done = kernhone("heatmap", "--page-size", typed, "--", "true", status=2)
    assert "--page-size takes a power of two" in done.stderr


def test_text_and_csv_show_the_same_pages(kernhone):
    record(kernhone, "heatmap", "reread", *EMULATOR, "--page-size=1K", "--save=r.run", count=20)
    assert kernhone("report", "r.run").stdout.splitlines()[3:6] == [
        "                              size           reads          writes  from start to end",
        "  allocation 0             9.8 KiB          40,960               0  ████████..",
        "  allocation 1              64 KiB               0           1,280  ██▄" + "." * 29,
    ]
    rows = csv.DictReader(io.StringIO(kernhone("report", "--format=csv", "r.run").stdout))
    assert [(row["allocation"], row["page"], row["reads"], row["writes"]) for row in rows] == [
        *(("0", str(page), "5120", "0") for page in range(8)),
        *(("1", str(page), "0", "256") for page in range(5)),
    ]


def test_many_small_pages_are_drawn_as_few_large_ones_are(kernhone):
    def rows(size):
        shown = kernhone("heatmap", *EMULATOR, "--page-size", size, PATTERNS, "--", "copy").stdout
        return shown.splitlines()[4:6]

    assert rows("4") == rows("512")


def test_accesses_outside_allocations_are_said(kernhone):
    record(kernhone, "heatmap", "copy", *EMULATOR, "--save=r.run")
    run = change(kernhone.folder / "r.run", "UPDATE pages SET allocation = 0 WHERE reads")
    (kernel,) = kernhone.json("report", run)["kernels"]
    assert (kernel["outside_allocations"], kernel["reads"]) == ({"reads": 1536, "writes": 0}, 1536)
    assert "outside any known allocation" in kernhone("report", run).stdout
    change(run, "UPDATE pages SET page = 1")
    assert "damaged (a page is in no allocation)" in kernhone("report", run, status=125).stderr
