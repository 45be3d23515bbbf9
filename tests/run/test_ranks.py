"""Jobs of several ranks: recording them, merging their runs, and the spread."""

import json
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

import programs
from harness import PROGRAM, ROOT, check_schema

HERE = Path(__file__).resolve().parent
# Shared memory and the loopback only.
MPIRUN = (
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 8),
    *("--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"),
)
TRANSACTIONS = [4 * (rank + 1) + 2 * (rank == 7) for rank in range(8)]
LAUNCHERS = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    flags = [
        programs.run(folder, "mpicc", f"--showme:{each}").stdout for each in ("compile", "link")
    ]
    words = ("-O1", "-g", "-DOMPI_SKIP_MPICXX", HERE / "job.hip", *" ".join(flags).split())
    programs.run(folder, *programs.CC, *words, "-o", "job")
    return folder / "job"


def each_rank(kernhone, *arguments):
    cache = kernhone.environment["XDG_CACHE_HOME"]
    return programs.run(kernhone.folder, *MPIRUN, PROGRAM, *arguments, XDG_CACHE_HOME=cache)


def as_rank(kernhone, rank, command, *arguments, names=LAUNCHERS[0], count=3, **options):
    environment = dict(zip(names, (str(rank), str(count)), strict=True))
    return kernhone(command, *arguments, environment=environment, **options)


def assert_whole_job(report):
    check_schema(report)
    assert (report["partial"], report["program_exit"], report["faults"]) == (False, 0, [])
    assert sorted(kernel["launches"] for kernel in report["kernels"]) == [1, 36]
    spread = report["spread"]
    assert [(each["rank"], each["value"]) for each in spread["ranks"]] == list(
        enumerate(TRANSACTIONS)
    )
    assert sorted(each["processes"][0] for each in spread["ranks"]) == list(range(8))
    assert spread["kernels"] == [
        {
            "name": "copy(float const*, float*)",
            "min": 4,
            "avg": 18,
            "max": 32,
            "min_rank": 0,
            "max_rank": 7,
        },
        {"name": "clear(float*)", "min": 0, "avg": 0.25, "max": 2, "min_rank": 0, "max_rank": 7},
    ]


def test_around_the_launcher(kernhone, job):
    assert_whole_job(kernhone.json("memory", "--", *MPIRUN, job))
    said = " ".join(kernhone("report").stdout.split())
    assert "Across 8 ranks, transactions: from 4 on rank 0 to 34 on rank 7, which is 1.86x" in said
    assert "copy(float const*, float*) 4 18 32 7" in said
    assert "from 4 on rank 0 to 34 on rank 7" in kernhone("report", "--format=html").stdout
    assert kernhone.json("report", "--launches=first")["spread"]["max"] == 6


def test_around_each_rank(kernhone, job):
    said = each_rank(kernhone, "memory", "--save=job.run", "--output=job.json", "--", job).stderr
    assert "the ranks add up to 28" in said and "such as job.rank0.run" in said
    runs = [f"job.rank{rank}.run" for rank in range(8)]
    own = json.loads((kernhone.folder / "job.rank2.json").read_text())
    assert (own["transactions"], own["partial"], "spread" in own) == (TRANSACTIONS[2], False, False)
    for rank, name in enumerate(runs):
        with sqlite3.connect(kernhone.folder / name) as run:
            run.execute("UPDATE processes SET host = ?", (f"node{rank // 4}",))
    merged = kernhone.json("report", *reversed(runs))
    assert_whole_job(merged)
    assert [each["host"] for each in merged["spread"]["ranks"]] == ["node0"] * 4 + ["node1"] * 4
    some = kernhone.json("report", *runs[:3])
    assert some["partial"] and "3 of the job's 8 ranks" in some["partial_reasons"][0]


@pytest.mark.parametrize("wraps_launcher", [True, False])
def test_hotspots_has_each_ranks_samples(kernhone, job, wraps_launcher):
    if wraps_launcher:
        report = kernhone.json("hotspots", "--", *MPIRUN, job, 40)
    else:
        each_rank(kernhone, "hotspots", "--save=job.run", "--", job, 40)
        parts = [kernhone.json("report", f"job.rank{rank}.run") for rank in range(8)]
        report = kernhone.json("report", *sorted(kernhone.folder.glob("*.run")))
        assert [each["value"] for each in report["spread"]["ranks"]] == [
            p["samples"] for p in parts
        ]
        churn = [
            [f["self_samples"] for f in p["functions"] if "churn" in f["name"]]
            for p in [report, *parts]
        ]
        assert churn[0] == [sum(each[0] for each in churn[1:])]
        assert report["cpu_seconds"] == pytest.approx(sum(part["cpu_seconds"] for part in parts))
    check_schema(report)
    assert [each["rank"] for each in report["spread"]["ranks"]] == list(range(8))


def test_hotspots_sees_a_rank_that_an_exec_under_the_same_name_brings(kernhone):
    """A launcher's child is sampled first with the launcher's environment."""
    (kernhone.folder / "launch.py").write_text("""
import os, sys, time
if "RANK" not in os.environ:
    child = os.fork()
until = time.process_time() + 0.5
while time.process_time() < until:
    pass
if "RANK" not in os.environ:
    rank = {"RANK": str(int(not child)), "WORLD_SIZE": "2"}
    os.execve(sys.executable, [sys.executable, __file__], os.environ | rank)
if os.environ["RANK"] == "0":
    os.wait()
""")
    report = kernhone.json("hotspots", "--", sys.executable, "launch.py")
    assert [each["rank"] for each in report["spread"]["ranks"]] == [0, 1]


@pytest.mark.parametrize(
    "command", ["heatmap", "blocks", "addresses", "trace", "metrics", "source"]
)
def test_merged_runs_equal_one_run_of_all_ranks(kernhone, workshop, command):
    app = workshop / "app"
    for rank in range(3):
        as_rank(kernhone, rank, command, f"--save=r{rank}", "--", app, rank + 1)
    script = 'for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 "$0" $((rank + 1)); done'
    whole = kernhone.json(command, "--", "sh", "-c", script, app)
    merged = kernhone.json("report", "r0", "r1", "r2")
    check_schema(merged)
    assert merged["spread"] == whole["spread"]
    assert [kernel["launches"] for kernel in merged["kernels"]] == [6]
    values = [each["value"] for each in merged["spread"]["ranks"]]
    assert command == "source" or values == [values[0] * times for times in (1, 2, 3)]


def test_times_from_a_gpu_are_merged(kernhone):
    sample = HERE / "samples/trace-version-1.run"
    shutil.copy(sample, kernhone.folder / "slow.run")
    with sqlite3.connect(kernhone.folder / "slow.run") as run:
        run.execute("UPDATE timings SET end = start + 3 * (end - start)")
    time = kernhone.json("report", sample)["kernel_time_us"]
    report = kernhone.json("report", sample, "slow.run")
    assert report["spread"]["unit"] == "us" and "one rank each" in report["remarks"][-1]
    assert [each["value"] for each in report["spread"]["ranks"]] == pytest.approx([time, 3 * time])
    events = json.loads(kernhone("report", "--format=perfetto", sample, "slow.run").stdout)
    names = [e["args"]["name"] for e in events["traceEvents"] if e["name"] == "process_name"]
    assert [name[:7] for name in names] == ["rank 0:", "rank 1:"]


@pytest.mark.parametrize("names", LAUNCHERS)
def test_each_launchers_variables_are_read(kernhone, workshop, names):
    as_rank(kernhone, 2, "trace", "--save=a.b.run", "--", workshop / "app", names=names)
    as_rank(kernhone, 1, "trace", "--save=own-01", "--", workshop / "app", names=names)
    as_rank(kernhone, 0, "trace", "--save=alone", "--", workshop / "app", names=names, count=1)
    assert sorted(path.name for path in kernhone.folder.iterdir()) == [
        "a.b.rank2.run",
        "alone",
        "own-01",
    ]
    ranks = kernhone.json("report", "a.b.rank2.run", "own-01")["spread"]["ranks"]
    assert [each["rank"] for each in ranks] == [1, 2]


def test_python_works_inside_a_rank_and_merges(kernhone, workshop):
    script = "import kernhone; print(kernhone.memory(['./app', 2]).run_id)"
    ids = [
        programs.run(".", sys.executable, "-c", script, RANK=rank, WORLD_SIZE="2").stdout.strip()
        for rank in "01"
    ]
    script = f"import kernhone; print([rank.rank for rank in kernhone.report(*{ids}).spread.ranks])"
    assert programs.run(".", sys.executable, "-c", script).stdout == "[0, 1]\n"


def test_what_does_not_belong_together_is_refused(kernhone, workshop):
    app = workshop / "app"
    as_rank(kernhone, 0, "memory", "--save=a0", "--", app)
    as_rank(kernhone, 1, "trace", "--save=b1", "--", app)
    as_rank(kernhone, 1, "memory", "--launches=first", "--save=c1", "--", app)
    assert (
        "b1 was not recorded as the runs before it were: its command differs"
        in kernhone("report", "a0", "b1", status=2).stderr
    )
    assert "its --launches differs" in kernhone("report", "a0", "c1", status=2).stderr
    assert (
        "a0 holds rank 0, as a run before it does"
        in kernhone("report", "a0", "a0", status=2).stderr
    )
    assert "not a run file" in kernhone("report", "a0", ROOT / "README.md", status=125).stderr
