"""What only the NVIDIA collector does. The rest is in tests/cli/test_memory.py."""

import sys
from pathlib import Path

import pytest

import zoo
from harness import ROOT, check_schema, nvidia_tool
from programs import run

pytestmark = pytest.mark.gpu
INSTRUCTIONS = Path(__file__).with_name("instructions.cu")


def counts(site):
    keys = ("space", "access", "operation", "requests", "transactions", "ideal_transactions")
    return " ".join(str(site[key]) for key in keys)


def test_a_binary_with_no_line_table_is_counted_by_offset(kernhone, tmp_path):
    run(tmp_path, nvidia_tool("nvcc"), "-O3", "-arch=native", zoo.ZOO, "-o", "zoo")
    report = kernhone.json("memory", "--per-launch", "--", "./zoo", 16)
    zoo.check_machine_code(report)
    check_schema(report)
    assert all(f["line"] is None and f["offset"] % 16 == 0 for f in report["findings"])


@pytest.mark.parametrize("flags", ["", "-rdc=true"])
def test_each_kind_of_instruction_is_counted_on_its_line(kernhone, flags):
    report = kernhone.json("memory", "--per-launch", "--cflags", flags, INSTRUCTIONS)
    rows = INSTRUCTIONS.read_text().splitlines()
    marked = {}
    for launch in report["kernels"]:
        for site in launch["sites"]:
            if site["file"] == str(INSTRUCTIONS):
                mark = rows[site["line"] - 1].partition(" // ")[2] or launch["name"]
                marked.setdefault(mark, []).append(counts(site))
    expected = {
        "global reduction": ["global atomic plain 1 32 4"],
        "shared atomic": ["shared atomic plain 1 32 1"],
        "shared increment": ["shared atomic increment 1 2 1"],
        "global swap": ["global atomic plain 1 4 4"],
        "local store": ["local store plain 64 256 256"],
        "local load": ["global store plain 1 4 4", "local load plain 1 32 4"],
        "generic load": [
            *("global load plain 1 8 4", "shared load plain 1 2 1"),
            *("global load plain 1 2 2", "shared load plain 1 1 1", "local load plain 1 8 1"),
        ],
        "asynchronous copy": ["global load async-copy 1 16 16", "shared store async-copy 1 8 4"],
        "matrix load": ["shared load matrix 1 32 4"],
        "bulk_copy": ["global load bulk-copy 1 32 32", "global store bulk-copy 1 16 16"],
    }
    assert {mark: marked.get(mark) for mark in expected} == expected
    assert {k["name"]: k["uncounted"] for k in report["kernels"] if k["uncounted"]} == {
        "cluster": ["any accesses to other blocks' shared memory"],
        "tensor_copy": ["bulk tensor copies (TMA)"],
    }


def test_kernels_that_wait_for_each_other_finish(kernhone):
    report = kernhone.json("memory", "--timeout", 20, zoo.KERNELS / "habits.cu", "--", "meeting")
    assert [kernel["launches"] for kernel in report["kernels"]] == [2]


def test_pytorch_its_libraries_and_triton_are_counted(kernhone):
    script = ROOT / "bench/torch_step.py"
    report = kernhone.json("memory", "--", sys.executable, script, 1)
    kernels = {kernel["name"]: kernel for kernel in report["kernels"]}
    assert (report["unprobed"], report["partial"]) == ([], False)
    assert any("bulk tensor copies (TMA)" in kernel["uncounted"] for kernel in kernels.values())
    # Two launches of 4,096 rows of 1,000 floats, which are 125 sectors.
    assert [
        (site["file"], site["line"], site["access"], site["transactions"])
        for site in kernels["softmax"]["sites"]
        if site["space"] == "global"
    ] == [(str(script), 15, "load", 2 * 4096 * 125), (str(script), 17, "store", 2 * 4096 * 125)]
