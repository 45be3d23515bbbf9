"""`report --compare`, on a source that is edited, and on a run of each command."""

import csv
import io
import random

import pytest

from harness import ROOT, Kernhone, check_schema
from patterns import change

BEFORE = (ROOT / "examples/transpose.cu").read_text()
NAIVE = BEFORE[BEFORE.index("__global__") : BEFORE.index("__global__ void transpose_tiled")]
# The first kernel moves to the end, is renamed and loads badly; the second is cured and reindented.
AFTER = (
    BEFORE.replace(NAIVE, "")
    .replace(
        "int main",
        NAIVE.replace(
            "out[x * SIDE + y] = in[y * SIDE + x]", "out[y * SIDE + x] = in[x * SIDE + y]"
        )
        + "int main",
    )
    .replace("transpose_naive", "plain")
    .replace("tile[TILE][TILE];", "tile[TILE][TILE + 1];\n\n")
    .replace("    ", "\t")
)


@pytest.fixture(scope="module")
def edit(cache_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edit")
    for name, source in {"before": BEFORE, "after": AFTER}.items():
        (folder / f"{name}.cu").write_text(source)
        Kernhone(cache_home, folder)(
            "memory", "--device=emulator", f"--save={name}.run", f"{name}.cu"
        )
    return folder / "before.run", folder / "after.run"


@pytest.fixture
def compare(kernhone):
    def compare(*arguments, status=0):
        report = kernhone.json("report", "--compare", *arguments, status=status)
        check_schema(report)
        return report

    return compare


def sides(item, measure="transactions"):
    return item["measures"][measure]["before"], item["measures"][measure]["after"]


def test_kernels_and_lines_are_followed_through_an_edit(compare, edit):
    report = compare(*edit)
    assert sides(report) == (712704, 458752)
    assert [
        (k["before_name"].split("(")[0], k["name"].split("(")[0], k["status"])
        for k in report["kernels"]
    ] == [
        ("transpose_tiled", "transpose_tiled", "better"),
        ("transpose_naive", "plain", "changed"),
        ("transpose_padded", "transpose_padded", "same"),
    ]
    assert [
        (line["before_line"], line["line"], line["what"], *sides(line))
        for kernel in report["kernels"]
        for line in kernel["lines"]
        if line["status"] != "same"
    ] == [
        (18, 15, "shared load", 262144, 8192),
        (10, 28, "global load", 32768, 262144),
        (10, 28, "global store", 262144, 32768),
    ]
    assert {(line["before_line"], line["line"]) for line in report["kernels"][2]["lines"]} == {
        (24, 21),
        (26, 23),
    }
    assert [(each["kind"], each["line"]) for each in report["fixed"]] == [
        ("bank-conflict", 18),
        ("uncoalesced", 10),
    ]
    assert [(each["status"], each["access"], each["line"]) for each in report["findings"]] == [
        ("new", "load", 28)
    ]


def test_only_new_or_worse_findings_fail(compare, edit):
    compare("--fail-on-findings", *edit, status=1)
    compare("--fail-on-findings", "--kernel=tiled", *edit)
    compare("--fail-on-findings", "--kernel=tiled", *reversed(edit), status=1)
    compare("--fail-on-findings", edit[0], edit[0])


def test_top_cuts_the_changes_and_not_the_runs(compare, edit):
    whole, top = compare(*edit), compare("--top=1", *edit)
    assert (top["kernels"], top["measures"], top["changed_count"]) == (
        whole["kernels"][:1],
        whole["measures"],
        2,
    )


def test_text_and_csv_give_the_same_change(kernhone, edit):
    shown = kernhone("report", "--compare", *edit).stdout
    assert shown.startswith(
        "Transactions fell from 712,704 to 458,752 (-36%); 2 of 3 kernels changed"
    )
    assert "after.cu:15 (was 18) shared load 262,144 -> 8,192 -97%" in " ".join(shown.split())
    rows = csv.DictReader(
        io.StringIO(kernhone("report", "--compare", "--format=csv", *edit).stdout)
    )
    assert [
        (row["line"], row["before"], row["after"])
        for row in rows
        if (row["measure"], row["verdict"]) == ("transactions", "better")
    ] == [("", "335872", "81920"), ("15", "262144", "8192"), ("28", "262144", "32768")]


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_and_retouched_lines_find_their_own(compare, run_of, seed):
    rng = random.Random(seed)
    names = ["".join(rng.choices("abcdefghijklmnop", k=9)) for _ in range(120)]
    lines = [f"{names[2 * at]}[i] = {names[2 * at + 1]}[i];" for at in range(60)]
    order = rng.sample(range(60), 60)
    edited = [
        lines[at].replace("[i];", rng.choice(["[i];", "[i + 1];", " [ i ] ; // why"]))
        for at in order
    ]

    def run(text, name):
        numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)"
        return run_of(
            "memory",
            "DELETE FROM sites",
            "DELETE FROM counts",
            [f"INSERT INTO sources VALUES('{name}', ?)", "\n".join(text).encode()],
            f"{numbers} INSERT INTO sites SELECT i, id, '{name}', i, 1, NULL, i,"
            " 'global', 'load', 'plain', 4 FROM n, kernels",
            "INSERT INTO counts SELECT tally, id, 1, 4, 4, NULL, NULL, NULL FROM launches, sites",
            name=name,
        )

    (kernel,) = compare(run(lines, "old"), run(edited, "new"))["kernels"]
    assert [line["before_line"] - 1 for line in kernel["lines"]] == order


def test_without_sources_lines_are_matched_by_number(compare, run_of):
    before = run_of("memory", "DELETE FROM sources", name="a.run")
    after = run_of(
        "memory", "DELETE FROM sources", "UPDATE counts SET transactions = 2 * transactions"
    )
    report = compare(before, after)
    assert {
        (line["line"] == line["before_line"], line["status"])
        for line in report["kernels"][0]["lines"]
    } == {(True, "worse")}
    assert sorted(finding["status"] for finding in report["findings"]) == ["worse", "worse"]


def test_a_run_equals_itself(kernhone, compare, run_of, command):
    run = run_of(command)
    report = compare(run, run)
    assert (report["subject"], report["changed_count"], report["findings"], report["fixed"]) == (
        command,
        0,
        [],
        [],
    )
    assert report["measures"] != {} != report["kernels"][0]["measures"]
    assert "0 of " in kernhone("report", "--compare", run, run).stdout


DOUBLED = {
    "memory": "UPDATE counts SET transactions = 2 * transactions",
    "heatmap": "UPDATE pages SET reads = 2 * reads, writes = 2 * writes",
    "blocks": "UPDATE block_counts SET executions = 2 * executions, lanes = 2 * lanes",
    "addresses": "UPDATE counts SET requests = 2 * requests",
    "trace": "UPDATE timings SET end = 2 * end - start",
    "metrics": "UPDATE counters SET value = 2 * value WHERE name = 'gpu__time_duration.sum'",
    "lines": "UPDATE stalls SET cycles = 2 * cycles",
    "source": "INSERT INTO instructions SELECT ~id, kernel, code, function, offset, file,"
    " line, text, label FROM instructions",
    "hotspots": "UPDATE facts SET value = 2 * value WHERE name = 'cpu_nanoseconds'",
}


def test_twice_the_work_is_twice_as_bad(compare, run_of, command):
    runs = run_of(command, name="a.run"), run_of(command, DOUBLED[command])
    report = compare(*runs)
    for item in (report, *report["kernels"], *report["kernels"][0]["lines"]):
        main = item["measures"][report["main_measure"]]
        assert (main["ratio"], main["verdict"]) == (2, "worse")
    assert compare(*reversed(runs))["kernels"][0]["status"] == "better"


def test_a_small_change_of_time_is_noise_and_launches_are_paired(compare, run_of):
    runs = run_of("trace", name="a.run"), run_of("trace", "UPDATE timings SET end = end + 150")
    assert sides(compare(*runs), "time_us") == (9, 9.45)
    assert compare(*runs)["changed_count"] == 0
    launches = compare("--per-launch", *runs)["kernels"]
    assert [(each["kernel_launch"], each["status"]) for each in launches] == [
        (0, "worse"),
        (1, "same"),
        (2, "same"),
    ]


def test_what_makes_runs_unlike_is_said(kernhone, compare, run_of):
    before = run_of("memory", "INSERT INTO notes VALUES('partial', 0, 'it hung')", name="a.run")
    report = compare(before, change(run_of("memory"), "UPDATE kernels SET arch = 'sm_80'"))
    assert (report["partial"], report["partial_reasons"]) == (True, ["in the earlier run, it hung"])
    assert "different chips" in report["remarks"][0]
    (gone,) = compare(before, run_of("memory", "DELETE FROM launches"))["kernels"]
    assert (gone["status"], sides(gone, "launches")) == ("removed", (1, 0))
    done = kernhone("report", "--compare", before, run_of("blocks"), status=2)
    assert "one of `memory` and the second one of `blocks`" in done.stderr
    assert "takes two runs" in kernhone("report", "--compare", status=2).stderr


def test_samples_rank_lines_that_have_no_cycles(compare, run_of):
    before = run_of("lines", "UPDATE stalls SET cycles = NULL", name="a.run")
    report = compare(before, run_of("lines", "UPDATE stalls SET cycles = NULL, samples = 3000"))
    assert (report["main_measure"], sides(report, "samples")) == ("samples", (4000, 6000))
    assert [line["status"] for line in report["kernels"][0]["lines"]] == ["worse", "same"]
