"""What the CUPTI collector measures. The analyses are tested on saved runs, in tests/analysis."""

import json
import signal
import sys
from pathlib import Path

import pytest

import programs
import zoo
from harness import ROOT, check_schema

pytestmark = pytest.mark.gpu
HABITS = zoo.KERNELS / "habits.cu"


def habit(kernhone, command, words, *options, status=0):
    report = kernhone.json(command, *options, HABITS, "--", *words.split(), status=status)
    check_schema(report)
    return report


@pytest.mark.parametrize("name", ["brief-threads", "waited-threads"])
def test_a_trace_loses_nothing_when_streams_end(kernhone, name):
    (kernel,) = habit(kernhone, "trace", f"{name} 25")["kernels"]
    assert kernel["launches"] == 25 * 20 * 4


@pytest.mark.counters
@pytest.mark.parametrize("command", ["metrics", "lines"])
@pytest.mark.parametrize("name", ["brief-threads", "waited-threads"])
def test_counters_lose_nothing_when_streams_end(kernhone, command, name):
    report = habit(kernhone, command, f"{name} 5", "--timeout", 60)
    assert ([each["launches"] for each in report["kernels"]], report["unprobed"]) == ([400], [])


def test_a_trace_has_each_launch_of_a_graph_in_order(kernhone):
    launches = habit(kernhone, "trace", "graph 2", "--per-launch")["kernels"]
    assert [launch["name"][:5] for launch in launches] == ["sprea", "clear", "sprea"] * 2
    assert all(launch["graph"] and launch["duration_us"]["total"] > 0 for launch in launches)
    starts = [launch["start_us"] for launch in launches]
    assert starts == sorted(starts)


@pytest.mark.parametrize(
    ("words", "launches"),
    [("threads 500", 2000), ("many 100000", 100000), ("reset", 2), ("exit 0", 1), ("meeting", 2)],
)
def test_a_trace_loses_no_launch(kernhone, words, launches):
    report = habit(kernhone, "trace", words, "--timeout", 60)
    assert sum(kernel["launches"] for kernel in report["kernels"]) == launches
    assert all(kernel["duration_us"]["min"] > 0 for kernel in report["kernels"])
    assert not report["partial"]


@pytest.mark.counters
def test_a_trace_keeps_what_ended_well_before_a_kill(kernhone):
    report = habit(kernhone, "trace", "hang", "--timeout", 5, status=124)
    assert ([kernel["launches"] for kernel in report["kernels"]], report["partial"]) == ([1], True)
    assert habit(kernhone, "trace", "crash", status=128 + signal.SIGSEGV)["partial"]


@pytest.mark.counters
def test_lines_counts_the_executions_of_each_launch(kernhone):
    report = habit(kernhone, "lines", "strides 3", "--per-launch", "--launches", "1:3")
    assert [launch["launch"] for launch in report["kernels"]] == [2, 3, 4, 5]
    for launch in report["kernels"]:
        waves = 4 if launch["name"].startswith("spread") else 1
        rows = sorted(launch["instructions"], key=lambda row: row["offset"])
        # A warp that has exited may be sampled in the filling after its last instruction.
        while rows[-1]["text"] is None:
            assert not rows.pop()["executions"]
        assert {row["executions"] for row in rows} == {waves}
        assert all(row["text"] for row in rows)


@pytest.mark.counters
def test_lines_and_metrics_leave_a_graph_working(kernhone):
    assert [k["launches"] for k in habit(kernhone, "lines", "graph 2")["kernels"]] in (
        [4, 2],
        [2, 4],
    )
    refused = habit(kernhone, "metrics", "graph 2", status=125)
    assert (refused["program_exit"], len(refused["unprobed"])) == (0, 2)


REREADS = """\
__global__ void scan(const float *in, float *out) {
    if (in[blockIdx.x * 256 + threadIdx.x] == 1) *out = 1;
}
int main() {
    float *in;
    cudaMalloc(&in, 8 << 20);
    cudaMemset(in, 0, 8 << 20);
    for (int at = 0; at < 6; at++) scan<<<(2 << 20) / 256, 256>>>(in, in);
    return cudaDeviceSynchronize();
}
"""


@pytest.mark.counters
def test_with_cold_caches_each_launch_reads_all_from_memory(kernhone, tmp_path):
    (tmp_path / "scan.cu").write_text(REREADS)

    def traffic(*options):
        (kernel,) = kernhone.json("metrics", *options, "scan.cu")["kernels"]
        assert kernel["launches"] == 6
        return kernel["metrics"]["memory.bytes_transferred_hbm"]

    cold = traffic("--cold-caches")
    assert [cold["min"], cold["max"]] == pytest.approx([8 << 20] * 2, rel=0.05)
    assert traffic()["min"] < 1 << 20


@pytest.mark.counters
@pytest.mark.parametrize(("launches", "method"), [(30, "spread"), (1, "replay")])
def test_many_counters_are_spread_or_else_replayed(kernhone, launches, method):
    report = habit(kernhone, "metrics", f"strides {launches}", "--profile", "memory")
    clear = next(kernel for kernel in report["kernels"] if kernel["name"].startswith("clear"))
    assert clear["metrics"]["memory.coalescing_efficiency"]["avg"] == 100
    assert method in json.dumps(clear)
    assert any("second time" in remark for remark in report["remarks"]) == (method == "replay")


@pytest.mark.counters
def test_counters_are_read_for_more_launches_than_one_stretch(kernhone):
    (kernel,) = habit(kernhone, "metrics", "threads 400")["kernels"]
    assert (kernel["launches"], kernel["duration_us"]["min"] > 0) == (1600, True)


@pytest.mark.counters
def test_a_triton_kernel_gets_python_lines(kernhone):
    script = ROOT / "bench/torch_step.py"
    options = ["--replay=never", "--kernel", "^softmax$", "--", sys.executable, script, 1]
    (kernel,) = kernhone.json("lines", *options)["kernels"]
    assert all(line["file"].endswith(".py") for line in kernel["lines"])
    assert {16, 17} <= {line["line"] for line in kernel["lines"] if line["file"] == str(script)}


@pytest.mark.parametrize(
    "command",
    [
        "trace",
        "source",
        *(pytest.param(c, marks=pytest.mark.counters) for c in ("metrics", "lines")),
    ],
)
def test_a_compiled_model_is_measured(kernhone, command):
    report = kernhone.json(
        command, "--", sys.executable, Path(__file__).with_name("torch_compiled.py")
    )
    check_schema(report)
    (fused,) = [kernel for kernel in report["kernels"] if kernel["name"].startswith("triton_")]
    assert (fused["launches"] >= 3, report["unprobed"]) == (True, [])
    if command == "source":
        assert (fused["language"], fused["signature"].count("in_ptr") > 0) == ("triton", True)
    elif command == "lines":
        assert fused["lines"][0]["file"].endswith(".py")
        assert fused["executions"] > 16384
    else:
        assert fused["duration_us"]["min"] > 5


def test_a_gpu_that_refuses_its_counters_gives_times_and_the_reason(kernhone):
    refusal = "int cuptiProfilerInitialize(void *given) { return 35; }\n"
    programs.save(kernhone.folder, {"refusal.c": refusal})
    programs.run(kernhone.folder, "cc", "-shared", "-fPIC", "refusal.c", "-o", "refusal.so")
    kernhone.environment["LD_PRELOAD"] = str(kernhone.folder / "refusal.so")
    report = habit(kernhone, "metrics", "strides 3")
    assert [(each["launches"], each["method"]) for each in report["kernels"]] == [(3, None)] * 2
    for kernel in report["kernels"]:
        assert kernel["duration_us"]["avg"] > 0
        assert kernel["metrics"]["compute.occupancy"]["avg"] is None
    assert any("INSUFFICIENT_PRIVILEGES" in remark for remark in report["remarks"])
    assert "run as root" in kernhone("lines", HABITS, "--", "strides", status=125).stderr
