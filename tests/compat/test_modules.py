"""The modules metrix, linex, nexus and accordo."""

import math

import numpy as np
import pytest

import accordo
import kernhone
from kernhone_compat import omniprobe_formats
from linex import Linex
from metrix import Metrix
from nexus import Nexus
from run import rocprof_output
from workshop import CONFLICT_LINE, KERNEL

pytestmark = [
    pytest.mark.usefixtures("workshop"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
NAME = "transpose(float const*, float*)"
CONFLICTS = "memory.lds_bank_conflicts"


def test_metrix():
    with pytest.warns(RuntimeWarning, match="l2_hit_rate is not known"):
        results = Metrix().profile("./app 3", [CONFLICTS, "memory.l2_hit_rate"], num_replays=2)
    [kernel] = results.kernels
    assert (kernel.name, kernel.dispatch_count, results.total_kernels) == (NAME, 3, 1)
    # Half of the requests take 64 passes where 2 would do.
    conflicts = kernel.metrics[CONFLICTS]
    assert (conflicts.min, conflicts.avg, conflicts.count) == (31, 31, 6)
    assert conflicts.unit == "Conflicts per Access"
    unknown = kernel.metrics["memory.l2_hit_rate"]
    assert math.isnan(unknown.avg) and unknown.reason and math.isnan(kernel.avg_time_us)

    launches = Metrix().profile("./app 2", time_only=True, aggregate_by_kernel=False).kernels
    assert [(each.name, each.metrics) for each in launches] == [
        (f"dispatch_{number}:{NAME}", {}) for number in (1, 2)
    ]
    assert list(Metrix().profile("./app").kernels[0].metrics) == Metrix().list_metrics()
    assert Metrix().profile("./app", kernel_filter="other").kernels == []


def test_metrix_describes_and_refuses():
    assert all(name.startswith("compute.") for name in Metrix().list_metrics("compute"))
    assert {"quick", "memory", "memory_bandwidth", "compute"} <= set(Metrix().list_profiles())
    assert Metrix().get_metric_info("memory.hbm_read_bandwidth")["unit"] == "GB/s"
    with pytest.raises(ValueError, match="nonsense"):
        Metrix().profile("./app", metrics=["memory.nonsense"])


def test_linex(tmp_path, monkeypatch):
    with pytest.warns(RuntimeWarning, match="the emulator has no cycles"):
        assert Linex().profile("./app", output_dir=tmp_path / "out").source_lines == []
    assert kernhone.report(tmp_path / "out/lines.run").origin == "emulated"

    rocprof_output.save_table(tmp_path / "stats_1.csv", rocprof_output.thread_trace_table())
    recorded = kernhone.import_run(tmp_path / "stats_1.csv")
    monkeypatch.setattr(kernhone, "lines", lambda *_, **__: recorded)
    hot, cold = Linex().profile("./app").source_lines
    assert (hot.source_location, hot.line_number, cold.line_number) == ("/src/saxpy.hip:7", 7, 5)
    assert (hot.total_cycles, hot.stall_cycles, hot.execution_count) == (9000, 8808, 48)
    [wait] = hot.instructions
    assert (wait.isa, wait.line, wait.stall_percent) == ("s_waitcnt vmcnt(0)", 7, 100 * 8808 / 9000)


@pytest.mark.gpu
@pytest.mark.counters
def test_times_and_cycles_on_a_gpu():
    [kernel] = Metrix().profile("kernel.cu 3", time_only=True, num_replays=2).kernels
    assert kernel.duration_us.count == 6 and 0 < kernel.duration_us.min <= kernel.avg_time_us
    launches = Metrix().profile("kernel.cu 2", profile="memory", aggregate_by_kernel=False).kernels
    assert [each.metrics[CONFLICTS].avg for each in launches] == [pytest.approx(15.5, rel=0.1)] * 2

    lines = {line.line_number: line for line in Linex().profile("kernel.cu 2000").source_lines}
    line = lines[CONFLICT_LINE]
    assert line.total_cycles == sum(each.latency_cycles for each in line.instructions) > 0
    assert line.execution_count == 2000 * 128 * len(line.instructions)

    first, second = omniprobe_formats.times(kernhone.trace("kernel.cu 2", per_launch=True))
    assert first["startNs"] < first["endNs"] <= second["startNs"] < second["endNs"]


def test_nexus(tmp_path):
    trace = Nexus().run(["./app"], output=tmp_path / "trace.json")
    assert (trace.kernel_names, len(trace), NAME in trace) == ([NAME], 1, True)
    kernel = trace[NAME]
    assert kernel.language == "hip" and any("ds_read" in each for each in kernel.assembly)
    at = kernel.lines.index(CONFLICT_LINE)
    assert kernel.hip[at] == KERNEL.splitlines()[CONFLICT_LINE - 1]
    assert kernel.files[at].endswith("kernel.hip")
    assert Nexus.load(tmp_path / "trace.json").kernels == trace.kernels
    with pytest.raises(KeyError, match="only"):
        trace["absent"]
    with pytest.raises(ValueError, match="is not a saved trace"):
        Nexus.load("kernel.cu")


def test_nexus_finds_a_source_that_has_moved(workshop, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/moved.cu").write_text(KERNEL)
    assert kernhone.build("moved.cu", "../app", device="emulator", cwd=tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    [kernel] = Nexus(extra_search_prefix=f"/absent:{tmp_path}/new").run(tmp_path / "app")
    assert KERNEL.splitlines()[CONFLICT_LINE - 1] in kernel.hip


def test_accordo():
    validator = accordo.Accordo("kernel.cu", "transpose")
    reference, fixed, wrong = (
        validator.capture_snapshot([name, "2"]) for name in ("kernel.cu", "fixed.cu", "wrong.cu")
    )
    transposed = np.arange(64 * 64, dtype=np.float32).reshape(64, 64).T.ravel()
    assert np.array_equal(reference.arrays, [transposed])
    assert (len(reference.dispatch_arrays), reference.grid_size) == (2, {"x": 2, "y": 2, "z": 1})
    assert [name for name, _ in validator.kernel_args] == ["in", "out"]

    same = validator.compare_snapshots(reference, fixed)
    assert (same.is_valid, same.success_rate, same.mismatches) == (True, 100, [])
    assert list(same.matched_arrays) == ["dispatch_0:out", "dispatch_1:out"]

    result = validator.compare_snapshots(reference, wrong, tolerance=1e-6)
    assert not result.is_valid and "out" in result.summary()
    mismatch = result.mismatches[0]
    assert (mismatch.arg_index, mismatch.arg_name, mismatch.dispatch_index) == (1, "out", 0)
    assert mismatch.max_difference == 31 * 64 - 31
    assert (mismatch.reference_sample[0], mismatch.optimized_sample[0]) == (64, 1)
    assert validator.compare_snapshots(reference, wrong, tolerance=2000).is_valid


@pytest.mark.parametrize(
    ("kernel", "command", "error"),
    [
        ("other", "./app", accordo.AccordoKernelNeverDispatched),
        ("transpose", "./app 1 3", accordo.AccordoProcessError),
        ("transpose", "./absent", accordo.AccordoProcessError),
        ("transpose", "sleep 60", accordo.AccordoTimeoutError),
    ],
)
def test_accordos_errors(kernel, command, error):
    with pytest.raises(error):
        accordo.Accordo(command, kernel).capture_snapshot(
            command, 0.1 if "sleep" in command else 60
        )


def test_accordo_lists_kernels():
    assert accordo.list_available_kernels("./app") == [NAME]
