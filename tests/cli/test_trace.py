"""`trace` and `source`, in the emulator and on a GPU."""

import json

import zoo
from harness import ROOT, check_schema

HABITS = zoo.KERNELS / "habits.cu"
EXAMPLE = ROOT / "examples/transpose.cu"


def test_each_launch_and_copy_is_listed(kernhone, device):
    report = kernhone.json("trace", "--device", device, "--per-launch", EXAMPLE)
    check_schema(report)
    assert [(k["grid"], k["block"], k["shared_bytes"]) for k in report["kernels"]] == [
        ([16, 16, 1], [32, 32, 1], shared) for shared in (0, 4096, 4224)
    ]
    kinds = ["host-to-device", *["fill", "device-to-host"] * 3]
    assert [(copy["kind"], copy["bytes"]) for copy in report["copies"]] == [
        (kind, 1 << 20) for kind in kinds
    ]
    times = [item["duration_us"] for item in report["kernels"] + report["copies"]]
    if device == "emulator":
        assert {(time["total"], time["reason"]) for time in times} == {
            (None, "the emulator has no GPU times")
        }
    else:
        assert all(0 < time["total"] < 1e5 for time in times)


def test_launches_carry_their_ranges(kernhone, device):
    def ranges(*options):
        arguments = ["--device", device, "--per-launch", *options, HABITS, "--", "marked"]
        return [launch["ranges"] for launch in kernhone.json("trace", *arguments)["kernels"]]

    assert ranges("--range", "inner") == [["outer", "inner"]]
    assert ranges("--start-paused") == [["outer", "inner"], ["outer"]]
    assert ranges("--save", "marked.run") == [[], ["outer"], ["outer", "inner"], ["outer"], []]
    events = json.loads(kernhone("report", "--format=perfetto", "marked.run").stdout)["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "range"] == ["inner", "outer"]
    assert [e["args"]["launch"] for e in events if e.get("cat") == "kernel"] == [0, 1, 2, 3, 4]


def test_source_shows_assembly_beside_its_lines(kernhone, device):
    report = kernhone.json("source", "--device", device, "--kernel", "naive", EXAMPLE)
    check_schema(report)
    (kernel,) = report["kernels"]
    assert kernel["signature"] == "transpose_naive(float const*, float*)"
    assert [
        (row["text"][:3], row["source"].strip())
        for row in kernel["instructions"]
        if row["text"][:3] in ("LDG", "STG")
    ] == [(opcode, "out[x * SIDE + y] = in[y * SIDE + x];") for opcode in ("LDG", "STG")]
