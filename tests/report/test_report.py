"""`report` on a run that was recorded on an H200, and on changed copies of it."""

import csv
import io
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

import zoo
from harness import ROOT, check_schema

SAMPLE = ROOT / "tests/run/samples/zoo-version-1.run"


@pytest.fixture
def changed(tmp_path):
    def copy_with(*statements):
        path = shutil.copy(SAMPLE, tmp_path / "changed.run")
        with closing(sqlite3.connect(path)) as database, database:
            for statement, *values in statements:
                database.execute(statement, values)
        return path

    return copy_with


def test_the_stored_run_opens_whole(kernhone):
    report = kernhone.json("report", "--per-launch", SAMPLE)
    zoo.check_machine_code(report)
    check_schema(report)


def test_kernels_and_findings_come_worst_first(kernhone):
    report = kernhone.json("report", SAMPLE)
    waste = [kernel["transactions"] - kernel["ideal_transactions"] for kernel in report["kernels"]]
    costs = [finding["cost"]["value"] for finding in report["findings"]]
    assert (waste, costs) == (sorted(waste, reverse=True), sorted(costs, reverse=True))
    assert sum(waste) == sum(costs)
    top = kernhone.json("report", "--top", 2, SAMPLE)
    assert (top["kernels"], top["findings"]) == (report["kernels"][:2], report["findings"][:2])
    assert top["kernel_count"] == 17


def test_the_text_quotes_a_bad_line_and_gives_a_clean_kernel_one(kernhone):
    shown = kernhone("report", "--kernel", "transpose_(tiled|padded)", SAMPLE).stdout
    assert shown == (ROOT / "tests/report/transposes.txt").read_text()


def test_csv_has_the_numbers_of_json(kernhone):
    report = kernhone.json("report", "--per-launch", SAMPLE)
    rows = csv.DictReader(
        io.StringIO(kernhone("report", "--per-launch", "--format=csv", SAMPLE).stdout)
    )
    keys = ("line", "space", "access", "bytes", "requests", "transactions", "ideal_transactions")
    assert [(row["launch"], *map(row.get, keys)) for row in rows] == [
        (str(launch["launch"]), *(str(site[key]) for key in keys))
        for launch in report["kernels"]
        for site in launch["sites"]
    ]


def test_code_without_lines_is_shown_by_offset(kernhone, changed):
    shown = kernhone("report", changed(["UPDATE sites SET file = NULL, line = NULL"])).stdout
    assert "  instruction 0x0" in shown
    assert "nvcc -lineinfo" in shown


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_a_source_is_quoted_alike_however_it_was_saved(kernhone, changed, ending):
    with closing(sqlite3.connect(changed())) as database:
        (text,) = database.execute("SELECT text FROM sources").fetchone()
    saved = b"\xef\xbb\xbf" + text.replace(b"\n", b" \t" + ending).replace(b"    ", b"\t")
    path = changed(["UPDATE sources SET text = ?", saved])
    assert kernhone("report", path).stdout == kernhone("report", SAMPLE).stdout


def test_users_text_stays_text_and_fits(kernhone, changed):
    name = '=HYPERLINK("x"),\x1b[2J' + "漢<a::b" * 60
    line = b"\x1b]0;title\x07 caf\xe9 " + b"x" * 200 + b" = in[" + b"y" * 200 + b"];\n"
    path = changed(
        ["UPDATE kernels SET name = ?", name],
        ["UPDATE sources SET text = ?, file = ?", line * 200, "/" + "deep/" * 50],
        ["UPDATE sites SET file = ?", "/" + "deep/" * 50],
    )
    shown = kernhone("report", path).stdout
    assert "\x1b" not in shown
    assert max(len(row) + row.count("漢") for row in shown.splitlines()) == 100
    cell = list(csv.reader(io.StringIO(kernhone("report", "--format=csv", path).stdout)))[1][0]
    assert cell == "'" + name.replace("\x1b", "\ufffd")
    report = kernhone.json("report", path)
    assert report["kernels"][0]["name"] == name
    assert " caf\ufffd " in report["findings"][0]["source"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "was written by a newer Kernhone: its format is version 99"),
        ("PRAGMA application_id = 0", "is not a run file"),
        ("DROP TABLE counts", "is damaged (no such table: counts)"),
        ("DELETE FROM kernels", "is damaged (a launch has no kernel)"),
        ("UPDATE sites SET space = 'outer'", "is damaged (a site is of no known kind)"),
        ("UPDATE counts SET worst_addresses = x'00'", "is damaged (a pattern does not match"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(kernhone, changed, change, message):
    done = kernhone("report", changed([change]), status=125)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert message in done.stderr


@pytest.mark.parametrize("kept", [0, 50, 4096, 20000, -1])
def test_a_run_that_was_cut_short_is_refused(kernhone, kept):
    (kernhone.folder / "cut.run").write_bytes(SAMPLE.read_bytes()[:kept])
    assert kernhone("report", "cut.run", status=125).stderr.startswith("kernhone: cut.run is ")


def test_random_damage_never_crashes_the_report(kernhone):
    rng, whole = random.Random(4), SAMPLE.read_bytes()
    used = [at for at, byte in enumerate(whole) if byte]
    for _ in range(150):
        damaged = bytearray(whole)
        for at in rng.sample(used, 4):
            damaged[at] = rng.randrange(256)
        (kernhone.folder / "damaged.run").write_bytes(damaged)
        assert kernhone("report", "damaged.run", status=None).returncode in (0, 125)


def test_a_reduction_is_not_told_to_pad_rows(kernhone):
    findings = kernhone.json("report", "--kernel", "reduce", SAMPLE)["findings"]
    assert [("reduction" in finding["advice"]) for finding in findings] == [True, True]


def test_odd_values_never_crash_any_format(kernhone, run_of, command):
    rng, sound = random.Random(command), run_of(command, name="sound.run")
    with closing(sqlite3.connect(sound)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        columns = [
            (table, column)
            for (table,) in tables
            if database.execute(f"SELECT 1 FROM {table}").fetchone()
            for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall()
        ]
    for table, column in rng.sample(columns, 12):
        value = rng.choice([None, 0, 1, -1, 2**63 - 1, 2**32 - 1])
        with suppress(sqlite3.IntegrityError):
            run = run_of(command, [f'UPDATE {table} SET "{column}" = ?', value])
            for options in (
                ["--format=html"],
                ["--format=csv"],
                ["--format=html", "--compare", sound],
            ):
                done = kernhone("report", *options, run, status=None)
                assert done.returncode in (0, 125), (table, column, value, done.stderr)
