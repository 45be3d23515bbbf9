"""`trace`, `metrics` and `lines` through a mock of rocprofv3. Nothing here runs on an AMD GPU."""

import json
import os
import shlex
import sys

import pytest
from pytest import approx

from harness import ROOT, check_schema
from run import rocprof_output as made
from run.rocprof_output import SAXPY, SCALE


@pytest.fixture
def on_amd(kernhone, tmp_path):
    tool = tmp_path / "rocm/bin/rocprofv3"
    tool.parent.mkdir(parents=True)
    mock = shlex.join([sys.executable, str(ROOT / "tests/cli/mock_rocprofv3.py")])
    tool.write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT / "tests"))} exec {mock} "$@"\n')
    tool.chmod(0o755)

    def run(
        command, *options, arch="gfx942", target=("--", "echo", "hello"), status=0, **variables
    ):
        variables = {"PATH": f"{tool.parent}:{os.environ['PATH']}", **variables}
        words = (command, "--format", "json", "--device", "gpu", "--arch", arch, *options, *target)
        done = kernhone(*words, status=status, environment=variables)
        report = json.loads(done.stdout)
        check_schema(report)
        log = tmp_path / "calls.txt"
        calls = log.read_text().splitlines()
        log.unlink()
        return report, calls, done.stderr

    return run


def test_trace(on_amd):
    report, calls, printed = on_amd("trace")
    assert calls == [
        "--kernel-trace --memory-copy-trace --marker-trace --hip-runtime-trace"
        " --output-format csv json"
    ]
    assert (report["origin"], report["program"], printed) == ("measured", "echo hello", "hello\n")
    totals = [(kernel["name"], kernel["duration_us"]["total"]) for kernel in report["kernels"]]
    assert totals == [(SAXPY, 60), (SCALE, 3)]
    assert report["copies"][0]["bytes"] == 4096


def test_metrics_take_as_many_passes_as_the_counters_need(on_amd):
    report, calls, printed = on_amd("metrics", "--profile", "compute", "--kernel", "saxpy")
    counters = [name for call in calls for name in call.split() if name[0].isupper()]
    assert len(counters) == len(set(counters))
    assert len(calls) == -(-sum(name.startswith("SQ") for name in counters) // 8) == 3
    assert all(call.endswith("--kernel-include-regex saxpy --output-format csv") for call in calls)
    assert printed == "hello\n"
    (kernel,) = report["kernels"]
    flops, moved = 2 * 64 * 1_000_000, made.READ_BYTES + made.WRITTEN_BYTES
    assert (kernel["method"], kernel["metrics"]["compute.total_flops"]["avg"]) == ("replay", flops)
    assert kernel["roofline"] == approx(
        {
            "gflops": flops / 30e3,
            "intensity": flops / moved,
            "peak_gflops": 304 * 128 * 2.1,
            "peak_bandwidth": 5324.8,
            "roof": "memory",
            "roof_gflops": flops / moved * 5324.8,
            "percent_of_roof": moved / 30e3 / 53.248,
        }
    )


def test_a_derived_counter_gets_its_own_pass(on_amd):
    report, calls, _ = on_amd("metrics", "--metrics", "MeanOccupancyPerCU")
    assert "--pmc MeanOccupancyPerCU --output-format csv" in calls
    assert report["kernels"][0]["metrics"]["MeanOccupancyPerCU"]["avg"] == 16.384


def test_replay_never_stops_after_one_pass(on_amd):
    report, calls, _ = on_amd("metrics", "--replay", "never")
    assert (len(calls), report["kernels"][0]["method"]) == (1, "single-pass")
    assert "--replay never allows one" in report["remarks"][0]


@pytest.mark.parametrize(
    ("arch", "options", "flags", "cycles"),
    [
        (
            "gfx942",
            (),
            "stochastic --pc-sampling-unit cycles --pc-sampling-interval 65536",
            8 << 16,
        ),
        ("gfx90a", (), "host_trap --pc-sampling-unit time --pc-sampling-interval 100", None),
        ("gfx942", ("--thread-trace",), "--att", 9000),
        ("gfx1100", (), "--att", 9000),
    ],
)
def test_lines_use_what_the_chip_has(on_amd, arch, options, flags, cycles):
    report, (call,), _ = on_amd("lines", *options, arch=arch)
    assert flags in call
    (kernel,) = report["kernels"]
    assert (kernel["name"], kernel["lines"][0]["line"]) == (SAXPY, 7)
    assert kernel["lines"][0]["cycles"] == cycles


def test_filters(on_amd):
    report, calls, _ = on_amd("metrics", "--range", "step, one", "--kernel", r"saxpy\(|scale")
    assert [kernel["launches"] for kernel in report["kernels"]] == [1, 1]
    assert all("--marker-trace" in call and "regex" not in call for call in calls)
    assert "--selected-regions" in on_amd("trace", "--start-paused")[1][0]


def test_the_programs_status_is_passed_on(on_amd):
    report, _, _ = on_amd("trace", target=("--", "sh", "-c", "exit 3"), status=3)
    assert (report["program_exit"], len(report["kernels"])) == (3, 2)


def test_a_timeout_ends_the_passes(on_amd):
    report, calls, _ = on_amd("metrics", "--timeout", 2, target=("--", "sleep", "60"), status=124)
    assert (report["partial"], len(calls)) == (True, 1)


def test_a_refusal_is_reported_after_one_try(on_amd):
    report, calls, printed = on_amd("metrics", status=1, MOCK_REFUSES="1")
    assert len(calls) == 1
    assert "no GPU agent" in printed
    assert "rocprofv3 recorded no launch of echo" in report["faults"][0]
