"""The AMD collector, over the emulator's HIP runtime."""

import json
from pathlib import Path

import pytest

from harness import PREFIX, Kernhone, check_schema

SOURCE = Path(__file__).parent / "launches.hip"
OUTPUT = f"{1 + 2 + 3 + 4 + 5 + 9 + 7}\n"
IN_GRAPH = {"name": "spread", "reason": "it ran in a graph, where the probes do not count"}


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache_home):
    folder = tmp_path_factory.mktemp("launches")
    cc = Kernhone(cache_home, folder)
    flags = ["--offload-arch=gfx942", "-w", SOURCE]
    cc("cc", "-fkernhone=emulator,probes", *flags, "-o", "launches")
    cc("cc", "-fkernhone=emulator,probes", *flags, "--genco", "-o", "module")
    for name, features in (("probed.so", "emulator,probes"), ("plain.so", "emulator")):
        cc("cc", f"-fkernhone={features}", *flags, "-DAS_LIBRARY", "-shared", "-fPIC", "-o", name)
    return folder


@pytest.fixture
def record(kernhone, built):
    def recorded(*options, library="probed.so", status=0):
        program = [built / "launches", built / "module", built / library]
        arguments = ["--probes", "--per-launch", "--output", "out.json", *options, "--", *program]
        done = kernhone("memory", *arguments, status=status)
        report = json.loads((kernhone.folder / "out.json").read_text())
        check_schema(report)
        assert (done.stdout, report["partial"]) == (OUTPUT, False)
        return report, done.stderr

    return recorded


def strides(report):
    """A wave of 64 floats takes two lines for each step of its stride."""
    return {
        kernel["launch"]: max(site["transactions"] for site in kernel["sites"]) // 2
        for kernel in report["kernels"]
    }


def test_every_way_to_launch_is_counted_or_listed(record):
    report, _ = record()
    assert strides(report) == {0: 1, 1: 2, 2: 3, 3: 4, 4: 5, 5: 9, 7: 8}
    assert report["unprobed"] == [IN_GRAPH]


def test_a_library_without_probes_is_listed(record):
    report, _ = record(library="plain.so")
    assert 5 not in strides(report)
    without = {"name": "in_library(float const*, float*)", "reason": "it was built without probes"}
    assert sorted(report["unprobed"], key=str) == [without, IN_GRAPH]


def test_ranges_and_launches_select(record):
    assert strides(record("--range", "loaded")[0]) == {3: 4, 4: 5}
    assert strides(record("--launches", "1:3")[0]) == {1: 2, 2: 3}


@pytest.mark.parametrize(("rule", "launches"), [("exclude", [0, 1, 2, 3, 4, 7]), ("only", [5])])
def test_a_library_filter_selects(kernhone, record, rule, launches):
    (kernhone.folder / "filter.json").write_text(json.dumps({rule: ["**/probed.so"]}))
    assert list(strides(record("--library-filter", "filter.json")[0])) == launches


def test_without_probes_the_command_that_rebuilds_is_printed(record):
    _, errors = record("--kernel", "in_library", library="plain.so", status=125)
    assert (
        "kernhone cc -fkernhone=emulator,probes --offload-arch=gfx942 SOURCES -o launches" in errors
    )
    assert f"-fpass-plugin={PREFIX}/lib/kernhone/probes/" in errors


@pytest.mark.parametrize("launch", [0, 3])
def test_source_gets_the_code_of_registered_and_loaded_kernels(kernhone, built, launch):
    """Only an AMD GPU brings the collector in for `source`, so here it is brought in by hand."""
    collector = PREFIX / "lib/kernhone/libkernhone-probes-hip.so"
    order = 'KERNHONE_ORDER=$(echo "$KERNHONE_ORDER" | sed "s/ 0 / 1 /")'
    start = ["sh", "-c", f'{order} LD_PRELOAD="$0" exec "$@"', collector]
    program = [built / "launches", built / "module", built / "plain.so"]
    report = kernhone.json("source", "--launches", launch, "--", *start, *program)
    [kernel] = [kernel for kernel in report["kernels"] if kernel["name"] == "spread"]
    assert "global_store_dword" in json.dumps(kernel)
    # The emulator's own collector would have been the first process.
    assert kernhone.json("report", "--per-launch", report["run_id"])["kernels"][0]["process"] == 1


def test_the_self_test_passes(kernhone):
    report = kernhone.json("doctor", "--self-test")
    check_schema(report)
    assert report["checks"]
    assert all(check["works"] and "6 kernels gave" in check["detail"] for check in report["checks"])
