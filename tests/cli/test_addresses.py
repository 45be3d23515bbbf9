"""`kernhone addresses` from end to end."""

import csv
import io
import json
import subprocess

import pytest

from harness import PROGRAM
from patterns import EMULATOR, PATTERNS, change, every_path, line_of, record


def log_of(kernhone, *arguments):
    done = kernhone("report", "--format=jsonl", *arguments)
    return [json.loads(line) for line in done.stdout.splitlines()]


@every_path
def test_the_log_has_every_address_of_every_wave(kernhone, path):
    report = record(kernhone, "addresses", "copy", *path, "--save=r.run", count=2)
    assert (report["requests"], report["logged"], report["left_out"]) == (192, 192, 0)
    assert (report["partial"], report["max_requests"]) == (False, 10_000_000)
    bases = {site["access"]: site["lowest_address"] for site in report["kernels"][0]["sites"]}
    keys = ("launch", "access", "line", "block_z", "block_y", "block_x", "wave", "addresses")
    assert sorted([row[key] for key in keys] for row in log_of(kernhone, "r.run")) == [
        [
            launch,
            access,
            line_of(f"the {access}"),
            block // 12,
            block // 4 % 3,
            block % 4,
            wave,
            list(range(first, first + 128, 4)),
        ]
        for launch in range(2)
        for access in ("load", "store")
        for block in range(24)
        for wave in range(2)
        for first in [bases[access] + 256 * block + 128 * wave]
    ]
    assert {row["launch"] for row in log_of(kernhone, "--launches=1", "r.run")} == {1}


@every_path
def test_csv_and_json_lines_agree_on_idle_lanes(kernhone, path):
    record(kernhone, "addresses", "branch", *path, "--save=r.run")
    log = log_of(kernhone, "r.run")
    stores = [row for row in log if row["access"] == "store"]
    assert [(row["lane_mask"], row["active_lanes"]) for row in stores] == [("0x11111111", 8)] * 32
    assert {row["addresses"][7] - row["addresses"][0] for row in stores} == {7 * 16}
    for row in log:
        row["addresses"] = " ".join(map(hex, row["addresses"]))
    assert list(
        csv.DictReader(io.StringIO(kernhone("report", "--format=csv", "r.run").stdout))
    ) == [{key: "" if value is None else str(value) for key, value in row.items()} for row in log]


@every_path
@pytest.mark.parametrize("limit", [1, 100, 191, 192])
def test_what_the_limit_leaves_out_is_counted_and_said(kernhone, path, limit):
    options = (*path, "--max-requests", limit, "--save=r.run")
    report = record(kernhone, "addresses", "copy", *options, count=2)
    assert (report["requests"], report["logged"], report["left_out"]) == (192, limit, 192 - limit)
    assert report["partial"] == (limit < 192)
    assert len(log_of(kernhone, "r.run")) == limit
    for name in ("text", "csv", "jsonl", "html"):
        done = kernhone("report", "--format", name, "r.run")
        said = done.stderr if name in ("csv", "jsonl") else done.stdout
        assert (f"leaves out {192 - limit} of 192 requests" in said) == (limit < 192)


def test_requests_of_a_launch_that_did_not_end_are_said(kernhone):
    record(kernhone, "addresses", "copy", *EMULATOR, "--save=r.run", count=2)
    report = kernhone.json(
        "report", change(kernhone.folder / "r.run", "DELETE FROM launches WHERE number = 1")
    )
    assert report["partial_reasons"] == [
        "the log leaves out 96 requests of launches that did not end"
    ]


@every_path
def test_a_loop_that_repeats_its_addresses_is_found(kernhone, path):
    findings = record(kernhone, "addresses", "accumulate", *path, count=9)["findings"]
    (store,) = (finding for finding in findings if finding["access"] == "store")
    assert (store["kind"], store["line"]) == ("repeated-access", line_of("the sum"))
    assert store["cost"]["value"] == 2 * 8 * 4
    assert record(kernhone, "addresses", "copy", *path, count=9)["findings"] == []


@pytest.mark.parametrize("options", [(), ("--per-launch",), ("--top", 1)])
def test_it_has_the_findings_of_memory(kernhone, options):
    logged, counted = (
        record(kernhone, name, "branch", *EMULATOR, *options) for name in ("addresses", "memory")
    )
    assert logged["findings"] == counted["findings"] != []


@pytest.mark.parametrize(
    "damage",
    [
        "chunk = substr(chunk, 1, 30)",
        "chunk = zeroblob(100)",
        "requests = requests - 1",
        "chunk = x''",
    ],
)
def test_a_damaged_log_is_refused_and_replaces_nothing(kernhone, damage):
    record(kernhone, "addresses", "copy", *EMULATOR, "--save=r.run")
    change(kernhone.folder / "r.run", f"UPDATE request_log SET {damage}")
    (kernhone.folder / "log.csv").write_text("kept")
    done = kernhone("report", "--output=log.csv", "r.run", status=125)
    assert "its log of addresses cannot be read" in done.stderr
    assert (kernhone.folder / "log.csv").read_text() == "kept"


def test_names_stay_text_in_the_log(kernhone):
    record(kernhone, "addresses", "copy", *EMULATOR, "--save=r.run")
    name = '=cmd("a,b")\n\\'
    change(
        kernhone.folder / "r.run",
        ["UPDATE kernels SET name = ?", name],
        ["UPDATE sites SET file = ?", name],
    )
    assert {(row["kernel"], row["file"]) for row in log_of(kernhone, "r.run")} == {(name, name)}
    rows = csv.DictReader(io.StringIO(kernhone("report", "--format=csv", "r.run").stdout))
    assert {(row["kernel"], row["file"]) for row in rows} == {("'" + name, "'" + name)}


@pytest.mark.unsanitized
def test_a_long_log_is_streamed_in_bounded_memory(kernhone):
    kernhone("addresses", *EMULATOR, "--save=r.run", PATTERNS, "--", "reread", 256)
    change(kernhone.folder / "r.run", *["INSERT INTO request_log SELECT * FROM request_log"] * 4)
    limited = ["sh", "-c", 'ulimit -d 32768; exec "$@"', "sh", PROGRAM, "report", "--format=csv"]
    with subprocess.Popen([*limited, kernhone.folder / "r.run"], stdout=subprocess.PIPE) as process:
        rows = sum(block.count(b"\n") for block in iter(lambda: process.stdout.read(1 << 20), b""))
    assert (process.returncode, rows) == (0, 1 + 16 * 256 * 2 * 33)


def test_other_runs_have_no_log(kernhone):
    assert (
        "takes text, json, csv or html"
        in kernhone("memory", "--format=jsonl", "--", "true", status=2).stderr
    )
    record(kernhone, "memory", "copy", *EMULATOR, "--save=r.run")
    done = kernhone("report", "--format=jsonl", "r.run", status=2)
    assert "a run of `memory` cannot be shown as jsonl" in done.stderr
