"""The analysis and its views, on runs whose samples are written by hand."""

import collections
import contextlib
import csv
import io
import random
import sqlite3
import unicodedata
from pathlib import Path

import pytest

from harness import check_schema

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
SOURCE = "".join(f"\tstatement({number});\r\n" for number in range(1, 100))
COUNTERS = ("cycles", "instructions", "cache_misses", "branch_misses")


def own(name, line, *inlined):
    """A place in the program: a function at a line, then (name, file, line) of inlined calls."""
    return ("user", "/bin/app", ((name, "/src/app.c", line), *inlined))


def library(name, path=LIBC):
    return ("user", path, ((name, None, None),))


def kernel(name):
    return ("kernel", "[kernel]", ((name, None, None),))


def label(kind, name):
    return (kind, None, ((name, None, None),))


THREAD = label("thread", "app")
MAIN = own("main", 90)


@pytest.fixture
def make_run(kernhone, tmp_path):
    """Takes {stack: samples}, {place: counts of each counter} and facts, and gives the run."""
    kernhone("hotspots", "--save=made.run", "--output=/dev/null", "--", "true")

    def make_run(stacks, events=None, **facts):
        functions, places, nodes = {}, {}, {}
        with contextlib.closing(sqlite3.connect(tmp_path / "made.run")) as run, run:

            def insert(table, *row):
                run.execute(f"REPLACE INTO {table} VALUES({','.join('?' * len(row))})", row)

            def place_id(place):
                kind, path, frames = place
                number = places.setdefault(place, len(places) + 1)
                for depth, (name, file, line) in enumerate(frames):
                    function = functions.setdefault((name, path), len(functions) + 1)
                    insert("cpu_functions", function, kind, name, path, file, file and 1)
                    insert("cpu_frames", number, depth, function, file, line)
                return number

            for table in ("functions", "frames", "stacks", "events", "threads"):
                run.execute(f"DELETE FROM cpu_{table}")
            run.execute("DELETE FROM notes")
            for stack in stacks:
                for end in range(1, len(stack) + 1):
                    node = nodes.setdefault(stack[:end], len(nodes) + 1)
                    caller, samples = nodes.get(stack[: end - 1]), stacks.get(stack[:end], 0)
                    insert("cpu_stacks", node, caller, place_id(stack[end - 1]), samples)
            total = sum(stacks.values())
            if total:
                insert("cpu_threads", 1, 10, 10, "app", total, None, None)
            for at, name in enumerate(COUNTERS):
                for place, (samples, *counts) in (events or {}).items():
                    insert("cpu_events", place_id(place), name, samples, counts[at])
                whole = sum(counts[at + 1] for counts in events.values()) if events else None
                insert("cpu_counters", name, whole, None if events else "there is none")
            times = {"cpu_nanoseconds": total * 10**6, "wall_nanoseconds": total * 10**6}
            usual = {"frequency": 1000, "kernel_sampled": 1, "system_nanoseconds": 0, **times}
            for name, value in {**usual, **facts}.items():
                insert("facts", name, value)
            insert("sources", "/src/app.c", b"\xef\xbb\xbf" + SOURCE.encode())
        return "made.run"

    return make_run


@pytest.fixture
def analyse(kernhone, make_run):
    def analyse(*arguments, **facts):
        document = kernhone.json("report", make_run(*arguments, **facts))
        check_schema(document)
        return document

    return analyse


def shares(items, key="name"):
    return [(item[key], item["self_percent"], item["total_percent"]) for item in items]


SOLVER = {
    (THREAD, MAIN, own("solve", 10, ("dot", "/src/app.c", 3))): 500,
    (THREAD, MAIN, own("solve", 11, ("max", "/usr/include/c++/12/algorithm", 5))): 100,
    (THREAD, MAIN, own("solve", 12), own("solve", 12), library("malloc")): 250,
    (THREAD, label("gap", "[cut: stack too deep]"), own("print", 20)): 150,
}


def test_functions_lines_and_calls(analyse):
    document = analyse(SOLVER)
    assert shares(document["functions"]) == [
        ("solve", 60, 85),
        ("malloc", 25, 25),
        ("print", 15, 15),
        ("main", 0, 85),
    ]
    assert shares(document["functions"][0]["inlined"]) == [("dot", 50, 50)]
    assert shares(document["lines"], "line") == [
        (3, 50, 50),
        (20, 15, 15),
        (11, 10, 10),
        (90, 0, 85),
        (10, 0, 50),
        (12, 0, 25),
    ]
    assert document["lines"][0]["name"] == "dot"
    assert document["lines"][0]["source"] == "\tstatement(3);"
    assert [(call["depth"], call["name"], call["kind"]) for call in document["calls"]] == [
        (0, "app", "thread"),
        (1, "main", "user"),
        (2, "solve", "user"),
        (3, "dot", "inlined"),
        (3, "solve", "user"),
        (4, "malloc", "user"),
        (3, "max", "inlined"),
        (1, "[cut: stack too deep]", "gap"),
        (2, "print", "user"),
    ]
    assert [(gap["marker"], gap["percent"]) for gap in document["stack_gaps"]] == [
        ("[cut: stack too deep]", 15)
    ]
    assert document["counters"]["ipc"] == {"value": None, "reason": "there is none"}


def test_text(kernhone, make_run):
    expected = Path(__file__).with_name("hotspots.expected.txt").read_text()
    assert kernhone("report", make_run(SOLVER)).stdout == expected


def test_folded_and_csv(kernhone, make_run, tmp_path):
    run = make_run(SOLVER)
    kernhone("report", run, "--output=stacks.folded")
    assert (tmp_path / "stacks.folded").read_text().splitlines() == [
        "app;main;solve;dot 500",
        "app;main;solve;solve;malloc 250",
        "app;[cut: stack too deep];print 150",
        "app;main;solve;max 100",
    ]
    assert kernhone("report", run, "--format=csv", "--top=1").stdout.splitlines() == [
        "function,object,file,line,self_percent,total_percent,self_samples,total_samples,ipc,"
        "cache_mpki,branch_mpki,origin,partial",
        "solve,/bin/app,/src/app.c,1,60.0,85.0,600,850,,,,measured,false",
    ]
    refused = kernhone("memory", "--format=folded", "--", "true", status=2)
    assert "folded" in refused.stderr


def test_top_cuts_lists_and_not_counts(kernhone, make_run):
    document = kernhone.json("report", make_run(SOLVER), "--top=1", "--fail-on-findings", status=1)
    for name, count in {"function": 4, "line": 6, "stack": 4, "finding": 3}.items():
        assert (len(document[f"{name}s"]), document[f"{name}_count"]) == (1, count)


@pytest.mark.parametrize("seed", range(3))
def test_random_profiles_add_up(analyse, seed):
    chance = random.Random(seed)
    places = [own(f"f{number % 7}", number) for number in range(1, 20)]
    stacks = {
        (THREAD, *chance.choices(places, k=chance.randint(1, 8))): chance.randint(1, 50)
        for _ in range(300)
    }
    document = analyse(stacks)
    for items, key, field in (("functions", "name", 0), ("lines", "line", 2)):
        self, total = collections.Counter(), collections.Counter()
        for stack, samples in stacks.items():
            names = [place[2][0][field] for place in stack[1:]]
            self[names[-1]] += samples
            total.update(dict.fromkeys(names, samples))
        assert {item[key]: item["self_samples"] for item in document[items]} == self
        assert {item[key]: item["total_samples"] for item in document[items]} == total
    folded = collections.Counter()
    for stack, samples in stacks.items():
        folded[tuple(place[2][0][0] for place in stack)] += samples
    assert {tuple(stack["frames"]): stack["samples"] for stack in document["stacks"]} == folded


SYSTEM_CALL = kernel("entry_SYSCALL_64_after_hwframe")


@pytest.mark.parametrize(
    "callees, kind",
    [
        ([library("operator new(unsigned long)", "/lib/libstdc++.so.6")], "allocation"),
        ([library("realloc"), library("__memmove_avx_unaligned_erms")], "allocation"),
        ([library("free"), library("munmap"), SYSTEM_CALL], "allocation"),
        ([library("memcpy", "/bin/app")], "copying"),
        ([library("memset"), kernel("asm_exc_page_fault"), kernel("clear_page")], "page-faults"),
        ([library("pthread_mutex_lock"), SYSTEM_CALL], "locking"),
        ([library("libgomp.so.1+0x1f40", "/lib/libgomp.so.1.0.0")], "locking"),
        ([library("__cxa_throw"), library("malloc")], "exceptions"),
        ([library("libm.so.6+0x7310", "/lib/libm.so.6")], "math-library"),
        ([library("write"), SYSTEM_CALL, kernel("memcpy")], "system-calls"),
        ([library("__strlen_evex")], "system-library"),
    ],
)
def test_work_in_the_system_is_charged_to_the_line_that_asked(analyse, callees, kind):
    stacks = {(THREAD, MAIN, own("step", line), *callees): line for line in (30, 70)}
    (finding,) = analyse(stacks)["findings"]
    assert (finding["kind"], finding["name"], finding["line"]) == (kind, "step", 70)
    assert finding["cost"] == {"value": 100, "unit": "percent of CPU time"}
    assert finding["message"].endswith("70% from this line of step")


def test_a_callback_is_the_programs_own_work(analyse):
    stacks = {(THREAD, MAIN, library("qsort"), own("compare", 5)): 100}
    assert [finding["kind"] for finding in analyse(stacks)["findings"]] == ["hot-function"]


def test_counters_tell_why_a_function_is_slow(kernhone, analyse):
    events = {  # samples, then cycles, instructions, cache misses, branch misses
        own("chase", 1): (100, 8000, 2000, 60, 0),
        own("guess", 2): (100, 4000, 4000, 0, 200),
        own("multiply", 3): (100, 1000, 3000, 30, 0),
        own("seldom", 4): (29, 7000, 1000, 90, 0),
    }
    stacks = {(THREAD, place): 400 - 50 * at for at, place in enumerate(events)}
    document = analyse(stacks, events)
    assert [
        (function["ipc"], function["cache_mpki"], function["branch_mpki"])
        for function in document["functions"]
    ] == [(0.25, 30, 0), (1, 0, 50), (3, 10, 0), (None, None, None)]
    assert document["lines"][0]["ipc"] == 0.25
    assert document["counters"]["ipc"] == {"value": 0.5}
    assert [finding["kind"] for finding in document["findings"]] == [
        "cache-misses",
        "branch-misses",
        "hot-function",
        "hot-function",
    ]
    assert "  0.25  30.0   0.0  app.c:1\n" in kernhone("report", "made.run").stdout


def test_time_that_samples_do_not_show(analyse):
    stacks = {(THREAD, library("read")): 4}
    document = analyse(
        stacks,
        kernel_sampled=0,
        cpu_nanoseconds=10**9,
        system_nanoseconds=6 * 10**8,
        wall_nanoseconds=4 * 10**9,
    )
    assert [(finding["kind"], finding["cost"]["value"]) for finding in document["findings"]] == [
        ("waiting", 75),
        ("unsampled-kernel", 60),
    ]
    assert document["remarks"][0].startswith("the samples cover only 1% of the CPU time")


def test_a_run_with_no_samples(kernhone, analyse):
    document = analyse({})
    assert (document["samples"], document["functions"], document["findings"]) == (0, [], [])
    assert kernhone("report", "made.run").stdout.startswith("No sample was taken")


def test_names_stay_text_and_rows_fit(kernhone, make_run):
    names = [
        "=1+1",
        "\x1b[2Jwipe",
        "a;b\nc",
        "漢" * 90,
        "n::" + "vector<" * 40 + ">" * 40,
        "x" * 300,
    ]
    stacks = {}
    for depth in range(1, 25):
        path = [own(names[at % len(names)], at + 1) for at in range(depth)]
        stacks[
            (
                label("thread", "\x1b]0;t"),
                *path,
                ("user", "/" + "o" * 99, (("f", "/" + "長" * 50, 10**9),)),
            )
        ] = 10
        stacks[(THREAD, *path)] = 10
    run = make_run(stacks, {own(names[3], 4): (99, 1, 10**12, 10**15, 1)})
    for options in ([], ["--top=0"]):
        text = kernhone("report", run, *options).stdout
        assert "\x1b" not in text
        for line in text.splitlines():
            assert sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) <= 100
    rows = list(csv.reader(io.StringIO(kernhone("report", run, "--format=csv").stdout)))
    assert "'=1+1" in [row[0] for row in rows]
    folded = kernhone("report", run, "--format=folded").stdout.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in folded) == 480


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE cpu_stacks SET caller = id",
        "UPDATE cpu_stacks SET place = 999 WHERE id = 3",
        "UPDATE cpu_stacks SET samples = -1",
        "DELETE FROM cpu_stacks WHERE id = 2",
        "DELETE FROM cpu_functions WHERE id = 2",
        "DROP TABLE cpu_frames",
    ],
)
def test_a_damaged_run_is_refused(kernhone, make_run, tmp_path, damage):
    with contextlib.closing(sqlite3.connect(tmp_path / make_run(SOLVER))) as run, run:
        run.execute(damage)
    done = kernhone("report", "made.run", status=125)
    assert "is damaged" in done.stderr
    assert not done.stdout
