"""Users' handlers: the worked example, and one that was built for version 1 of the interface."""

import json

import pytest

import programs
from harness import ROOT
from patterns import EMULATOR, PATTERNS, every_path, line_of, record

EXAMPLE = ROOT / "examples/handler/overlap.c"
VERSION_1 = ROOT / "tests/cli/handlers/version_1.c"


@pytest.fixture
def build(tmp_path):
    def build(source, *flags, name="handler.so"):
        strict = ("-Wall", "-Wextra", "-Werror", "-fvisibility=hidden", "-I", ROOT / "include")
        programs.run(tmp_path, "cc", "-shared", "-fPIC", *strict, *flags, source, "-o", name)
        return name

    return build


@every_path
def test_the_example_finds_overlapping_stores(kernhone, build, path):
    options = (*path, "--handler", build(EXAMPLE), "--fail-on-findings")
    report = record(kernhone, "addresses", "overlap", *options, count=40, status=1)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["line"]) == ("overlap", line_of("the overlap"))
    assert finding["cost"] == {"value": 39 * 16, "unit": "overwritten values"}
    results = {"stores checked": 40 * 64, "requests not checked": 0}
    assert report["handlers"] == [{"path": "handler.so", "results": results}]
    assert kernhone.json("report", "--handler=handler.so", report["run_id"]) == report
    assert record(kernhone, "addresses", "copy", *options, count=2)["findings"] == []


def test_a_handler_sees_each_call_and_leaves_json_whole(kernhone, build):
    options = ("--handler", build(VERSION_1), "--format=json", "--max-requests=1")
    done = kernhone("addresses", *EMULATOR, *options, PATTERNS, "--", "short", 3)
    assert done.stderr.splitlines() == [
        "start",
        "begin copy(float const*, float*) sm_90 0 0 1 3 32 1",
        f"request /patterns.cu {line_of('the load')} 0 0 4 7 8 0 0 0 -1",
        "end 0",
        "finish",
    ]
    assert json.loads(done.stdout)["handlers"][0]["results"] == {"argument": None, "quarter": 0.25}


def test_findings_are_summed_in_each_entry_and_arguments_go_to_their_handler(kernhone, build):
    record(kernhone, "addresses", "copy", *EMULATOR, "--save=r.run", count=3)
    first, second = build(EXAMPLE, name="a.so"), build(VERSION_1, name="b.so")
    options = ("--handler", first, "--handler", second, "--handler-argument=mine", "r.run")
    report = kernhone.json("report", *options)
    assert [finding["cost"]["value"] for finding in report["findings"]] == [1.5]
    assert report["handlers"][1]["results"]["argument"] == "mine"
    by_launch = kernhone.json("report", "--per-launch", "--launches=1:", *options)["findings"]
    assert [(each["launch"], each["cost"]["value"]) for each in by_launch] == [(1, 0.5), (2, 0.5)]
    shown = kernhone("report", *options).stdout
    assert "  a launch was seen\n         = 1.5 halves\n" in shown
    assert "From a.so\n  stores checked: 4608\n" in shown


@pytest.mark.parametrize(
    ("step", "calls"),
    [
        ("start", "start"),
        ("begin", "start begin finish"),
        ("request", "start begin request finish"),
        ("end", "start begin request request end finish"),
        ("late", "start begin request request end finish"),
    ],
)
def test_a_failing_handler_is_named_and_called_no_more(kernhone, build, step, calls):
    options = ("--handler", build(VERSION_1), "--handler-argument", step)
    done = kernhone("addresses", *EMULATOR, *options, PATTERNS, "--", "short", 3, status=125)
    why = (
        "it added a finding outside a launch"
        if step == "late"
        else f"it was told to fail in {step}"
    )
    assert done.stderr == f"kernhone: the handler handler.so failed: {why}\n"
    assert [line.split()[0] for line in done.stdout.splitlines()] == calls.split()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-DVERSION=2", "was built for version 2"),
        ("-DVERSION=0", "has no version"),
        ("-Dkernhone_handler=other", "defines no kernhone_handler"),
        ("-c", "--handler needs a shared library"),
    ],
)
def test_a_wrong_library_is_refused_before_the_program_runs(kernhone, build, flag, message):
    done = kernhone(
        "addresses", "--handler", build(VERSION_1, flag), "--", "touch", "ran", status=2
    )
    assert message in done.stderr
    assert not (kernhone.folder / "ran").exists()


def test_a_handler_in_cpp_needs_only_a_version(kernhone, build):
    source = "#include <kernhone/handler.h>\nconst struct kernhone_handler kernhone_handler{1};\n"
    programs.save(kernhone.folder, {"least.cpp": source})
    library = build("least.cpp", "-Wno-missing-field-initializers")
    report = record(kernhone, "addresses", "copy", *EMULATOR, "--handler", library)
    assert report["handlers"] == [{"path": library, "results": {}}]
    record(kernhone, "memory", "copy", *EMULATOR, "--save=r.run")
    done = kernhone("report", "--handler", library, "r.run", status=2)
    assert "--handler needs a run of `addresses`" in done.stderr
