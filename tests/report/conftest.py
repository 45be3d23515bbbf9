"""A run of each command. What only a GPU can record is written into an emulated run."""

import shutil

import pytest

from harness import Kernhone
from patterns import EMULATOR, PATTERNS, change

TIMES = """
UPDATE timings SET start = 1000 + 5000 * launch, end = 3000 + 6000 * launch, stream = launch % 2
"""
MEASURED = "UPDATE kernels SET origin = 'measured'"
FLOPS = "sm__sass_thread_inst_executed_op_{}_pred_on.sum"
# 4,000 GFLOP/s at 2 FLOPs a byte, on a chip of 32,768 GFLOP/s and 4,000 GB/s.
COUNTERS = {
    "gpu__time_duration.sum": 1e6,
    "dram__bytes_read.sum": 1.5e9,
    "dram__bytes_write.sum": 0.5e9,
    "dram__bytes.sum.peak_sustained": 2000,
    "dram__cycles_elapsed.avg.per_second": 2e9,
    "sm__cycles_elapsed.avg.per_second": 1e9,
    **{FLOPS.format(size + name): 0 for size in "hfd" for name in ("add", "mul", "fma")},
    FLOPS.format("ffma"): 2e9,
    **{FLOPS.format(size + "fma") + ".peak_sustained": 16384 for size in "hfd"},
    **{
        f"sm__ops_path_tensor_src_{kind}.sum": 0
        for kind in (
            "fp16",
            "fp16_dst_fp16",
            "fp16_dst_fp32",
            "bf16_dst_fp32",
            "tf32_dst_fp32",
            "fp64",
            "fp8",
        )
    },
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed": 0,
}
RECORDINGS = {
    "memory": (["branch"], []),
    "heatmap": (["crowd"], []),
    "blocks": (["branch"], []),
    "addresses": (["accumulate", 9], []),
    "source": (["branch"], []),
    "trace": (["copy", 3], [MEASURED, TIMES]),
    "lines": (
        ["copy"],
        [
            MEASURED,
            "DELETE FROM instructions",
            ["REPLACE INTO sources VALUES('/k.cu', ?)", b"x = in[i];\nout[i] = x;\n"],
            "INSERT INTO instructions SELECT 1, id, 1, 'f', 0, '/k.cu', 1, 'LDG', NULL"
            " FROM kernels",
            "INSERT INTO instructions SELECT 2, id, 1, 'f', 16, '/k.cu', 2, 'STG', NULL"
            " FROM kernels",
            "INSERT INTO stalls VALUES(0, 0, 1, 'issued', 1000, 10000)",
            "INSERT INTO stalls VALUES(0, 0, 2, 'long_scoreboard', 3000, 30000)",
        ],
    ),
    "metrics": (
        ["copy"],
        [
            "UPDATE kernels SET origin = 'measured', counted_on = 'machine-code'",
            *(
                ["INSERT INTO counters VALUES(0, 0, ?, ?, 'replay')", *each]
                for each in COUNTERS.items()
            ),
        ],
    ),
    "hotspots": (
        None,
        [
            *(f"DELETE FROM cpu_{table}" for table in ("functions", "frames", "stacks", "events")),
            ["REPLACE INTO sources VALUES('/a.c', ?)", b"main();\nsolve();\n"],
            "INSERT INTO cpu_functions VALUES(1, 'user', 'main', 'a', '/a.c', 1)",
            "INSERT INTO cpu_functions VALUES(2, 'user', 'solve', 'a', '/a.c', 2)",
            "INSERT INTO cpu_frames VALUES(1, 0, 1, '/a.c', 1), (2, 0, 2, '/a.c', 2)",
            "INSERT INTO cpu_stacks VALUES(1, NULL, 1, 1000), (2, 1, 2, 3000)",
            "REPLACE INTO facts VALUES('cpu_nanoseconds', 4000000000), ('frequency', 1000)",
        ],
    ),
}


@pytest.fixture(params=RECORDINGS)
def command(request):
    return request.param


@pytest.fixture
def run_of(cache_home, tmp_path):
    """Gives a copy of a command's run, after some SQL."""

    def run_of(command, *statements, name="copy.run"):
        saved = cache_home / f"{command}.run"
        pattern, additions = RECORDINGS[command]
        if not saved.exists():
            target = [*EMULATOR, PATTERNS, "--", *pattern] if pattern else ["--", "true"]
            options = {"metrics": ["--profile=compute"], "heatmap": ["--page-size=1K"]}
            Kernhone(cache_home, cache_home)(
                command, "--save", saved, *options.get(command, []), *target
            )
            change(saved, *additions)
        return change(shutil.copy(saved, tmp_path / name), *statements)

    return run_of
