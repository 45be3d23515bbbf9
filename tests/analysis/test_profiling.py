"""The analyses of `trace`, `lines` and `source`, on runs from an H200 and against plain SQL."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import ROOT, check_schema

TRACE, LINES, SOURCE = (
    ROOT / f"tests/run/samples/{command}-version-1.run" for command in ("trace", "lines", "source")
)


def rows(run, query):
    with closing(sqlite3.connect(f"file:{run}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()


def changed(tmp_path, run, script):
    path = shutil.copy(run, tmp_path / "changed.run")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


@pytest.mark.parametrize("run", [TRACE, LINES, SOURCE], ids=lambda run: run.stem)
@pytest.mark.parametrize("options", [[], ["--per-launch"], ["--top", "1"], ["--kernel", "absent"]])
def test_each_format_is_sound(kernhone, run, options):
    check_schema(kernhone.json("report", *options, run))
    assert max(map(len, kernhone("report", *options, run).stdout.splitlines())) <= 100
    assert kernhone("report", "--format=csv", *options, run).stdout.startswith("kernel,")


def test_a_trace_sums_its_times(kernhone):
    report = kernhone.json("report", TRACE)
    spans = "min(end - start), max(end - start), avg(end - start), sum(end - start)"
    joined = "timings JOIN launches ON launch = number JOIN kernels ON id = kernel"
    assert {k["name"]: list(k["duration_us"].values()) for k in report["kernels"]} == {
        name: pytest.approx([time / 1000 for time in times])
        for name, *times in rows(TRACE, f"SELECT name, {spans} FROM {joined} GROUP BY name")
    }
    assert report["kernels"][0]["name"] == "matmul_naive"
    assert [(copy["kind"], copy["copies"]) for copy in report["copies"]] == [
        ("device-to-host", 20),
        ("fill", 21),
        ("host-to-device", 2),
    ]


def test_a_timeline_has_every_launch_and_copy(kernhone):
    events = json.loads(kernhone("report", "--format=perfetto", TRACE).stdout)["traceEvents"]
    times = rows(TRACE, "SELECT start, end FROM timings UNION ALL SELECT start, end FROM copies")
    origin = min(times)[0]
    assert [(round(e["ts"] * 1000), round(e["dur"] * 1000)) for e in events if e["ph"] == "X"] == [
        (start - origin, end - start) for start, end in times
    ]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("DELETE FROM copies", []),
        ("UPDATE copies SET end = end + 100000", [("copy-bound", 4462)]),
        (
            "DELETE FROM copies; UPDATE timings SET local_bytes = launch = 17",
            [("local-memory", 140)],
        ),
        (
            "DELETE FROM copies; UPDATE launches SET kernel = (SELECT min(id) FROM kernels);"
            "UPDATE timings SET start = 1 + launch * 5000, end = 1001 + launch * 5000",
            [("short-launches", 19 * 4)],
        ),
    ],
)
def test_a_trace_finds_what_keeps_the_gpu_from_kernels(kernhone, tmp_path, script, found):
    findings = kernhone.json("report", changed(tmp_path, TRACE, script))["findings"]
    assert [(f["kind"], pytest.approx(f["cost"]["value"], abs=1)) for f in findings] == found


def test_lines_sum_their_instructions(kernhone):
    (kernel,) = kernhone.json("report", "--kernel", "matmul_tiled", LINES)["kernels"]
    query = """SELECT line, sum(cycles), sum(cycles * (reason != 'issued'))
        FROM stalls JOIN instructions ON id = instruction WHERE function = 'matmul_tiled'
        GROUP BY line ORDER BY 2 DESC LIMIT 4"""
    found = [(line["line"], line["cycles"], line["stall_cycles"]) for line in kernel["lines"]]
    assert found[:4] == rows(LINES, query)


def test_executions_are_those_of_nsight_compute(kernhone):
    report = kernhone.json("report", "--kernel", "gather", LINES)
    executions = {line["line"]: line["executions"] for line in report["kernels"][0]["lines"]}
    assert (executions[39], executions[40]) == (32768, 163840)
    assert [(f["line"], f["reason"]) for f in report["findings"]] == [(41, "long_scoreboard")]


def test_lines_fall_back_on_instructions(kernhone, tmp_path):
    bare = "UPDATE instructions SET file = NULL, line = NULL; DELETE FROM executions"
    path = changed(tmp_path, LINES, bare)
    report = kernhone.json("report", "--kernel", "gather", path)
    (kernel,) = report["kernels"]
    assert (kernel["lines"], kernel["executions"]) == ([], None)
    assert kernel["reason"] == "executions were not counted in this run"
    assert report["findings"][0]["offset"] == kernel["instructions"][0]["offset"]
    assert kernel["instructions"][0]["text"][:20] in kernhone("report", path).stdout


def test_a_plain_name_gets_its_declaration(kernhone):
    kernels = kernhone.json("report", SOURCE)["kernels"]
    assert [kernel["signature"] for kernel in kernels] == [
        "copy_coalesced(const float *in, float *out, int n)",
        "branch_by_lane(const float *in, float *out, int rounds)",
    ]
    assert [row["line"] for row in kernels[0]["instructions"]] == [14, *[15] * 4, *[16] * 10, 17]
