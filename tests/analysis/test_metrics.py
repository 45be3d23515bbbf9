"""`metrics`: its catalog, its verdicts on readings from an H200, and the emulator's counts."""

import csv
import io
import shutil
import sqlite3
from contextlib import closing

import pytest
from pytest import approx

import zoo
from harness import ROOT, check_schema

# Of tests/kernels/bounds.cu, with the default profile.
SAMPLE = ROOT / "tests/run/samples/bounds-metrics.run"
BOUNDS = ROOT / "tests/kernels/bounds.cu"
BUSY = ".avg.pct_of_peak_sustained_elapsed"
STREAM = "(SELECT number FROM launches JOIN kernels ON id = kernel WHERE name LIKE 'stream%')"

METRIX_PROFILES = {
    "quick": "hbm_bandwidth_utilization l2_hit_rate",
    "memory": "hbm_bandwidth_utilization hbm_read_bandwidth hbm_write_bandwidth l1_hit_rate"
    " bytes_transferred_hbm l2_hit_rate l2_bandwidth coalescing_efficiency global_load_efficiency"
    " global_store_efficiency lds_bank_conflicts atomic_latency",
    "memory_bandwidth": "hbm_bandwidth_utilization hbm_read_bandwidth hbm_write_bandwidth"
    " bytes_transferred_hbm l2_bandwidth",
    "memory_cache": "l1_hit_rate l2_hit_rate l2_bandwidth coalescing_efficiency",
    "compute": "total_flops hbm_gflops hbm_arithmetic_intensity l2_arithmetic_intensity"
    " l1_arithmetic_intensity",
}


def checked(kernhone, *arguments):
    report = kernhone.json(*arguments)
    check_schema(report)
    return report


def by_name(report):
    return {kernel["name"].split("(")[0]: kernel for kernel in report["kernels"]}


def average(kernel, name):
    return kernel["metrics"][name]["avg"]


@pytest.fixture
def changed(kernhone, tmp_path):
    def report_after(*statements):
        path = shutil.copy(SAMPLE, tmp_path / "changed.run")
        with closing(sqlite3.connect(path)) as database:
            database.executescript(";".join(statements))
        return checked(kernhone, "report", path)

    return report_after


def add_counters(counters, kernel="%"):
    return ";".join(
        f"INSERT INTO counters SELECT process, number, '{name}', {value}, 'spread' FROM launches"
        f" JOIN kernels ON id = kernel WHERE name LIKE '{kernel}'"
        for name, value in counters.items()
    )


def test_the_profiles_are_metrixs(kernhone):
    catalog = checked(kernhone, "metrics", "--list")
    found = {
        each["name"]: {x.split(".")[1] for x in each["metrics"]} for each in catalog["profiles"]
    }
    assert {name: found[name] for name in METRIX_PROFILES} == {
        name: set(metrics.split()) for name, metrics in METRIX_PROFILES.items()
    }
    others = {"bytes_transferred_l1", "bytes_transferred_l2", "lds_utilization", "gpu_utilization"}
    assert others <= found["all"]


def test_explain_follows_a_formula_to_its_counters(kernhone):
    name = "memory.l2_hit_rate"
    (metric,) = checked(kernhone, "metrics", "--explain", name, "--arch", "gfx1100")["catalog"]
    assert [(row["name"], row["formula"]) for row in metric["formulas"]["amd"]] == [
        (name, "100 * l2_hits / (l2_hits + l2_misses)"),
        (name, "L2CacheHit"),
        ("l2_hits", "GL2C_HIT_sum"),
        ("l2_misses", "GL2C_MISS_sum"),
    ]
    assert "lts__t_sectors_lookup_hit.sum" in kernhone("metrics", "--explain", name).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--metrics", "l2_hit_rate"), "Did you mean memory.l2_hit_rate?"),
        (("--metrics", "memory.l2_hit_rat"), "Did you mean memory.l2_hit_rate?"),
        (("--metrics", "a__b;c"), "there is no metric a__b;c"),
        (("--metrics", ","), "needs a metric's name"),
        (("--profile", "fast"), "there is no profile fast, only default, limits, quick"),
        (("--explain", "SQ_WAVES"), "not one of the metrics"),
        (("--list", "a.cu"), "they take no program"),
    ],
)
def test_a_wrong_name_is_refused(kernhone, arguments, message):
    assert message in kernhone("metrics", *arguments, status=2).stderr


def test_each_kernel_gets_its_verdict(kernhone):
    report = checked(kernhone, "report", SAMPLE)
    assert [(name, each["verdict"]["bound"]) for name, each in by_name(report).items()] == [
        ("chase", "latency"),
        ("multiply_add<double>", "latency"),
        ("tensor", "compute"),
        ("multiply_add<float>", "compute"),
        ("stream", "memory"),
        ("tiny", "launches"),
    ]
    assert "unless by L1 or FP64" in report["kernels"][1]["verdict"]["message"]
    assert "have work only 1% of the time" in report["kernels"][0]["verdict"]["advice"]
    assert [(each["kernel"], each["cost"]["value"]) for each in report["findings"]] == [
        (each["name"], approx(each["duration_us"]["total"])) for each in report["kernels"]
    ]
    stream = by_name(report)["stream"]
    assert (stream["method"], stream["counted_launches"]) == ("single-pass", 8)
    # It reads and writes 512 MiB, and an H200's memory has 4.8 TB/s.
    moved = average(stream, "memory.bytes_transferred_hbm")
    assert moved == approx(2**30, rel=0.01)
    share = 100 * moved / stream["duration_us"]["avg"] / 4.8e6
    assert average(stream, "memory.hbm_bandwidth_utilization") == approx(share, rel=0.01)


def test_the_limits_profile_finds_the_fp64_units(changed):
    busy = {"sm__pipe_fp64_cycles_active" + BUSY: 97, "l1tex__data_pipe_lsu_wavefronts" + BUSY: 1}
    kernels = by_name(changed(add_counters(busy, "%double%")))
    verdict = kernels["multiply_add<double>"]["verdict"]
    assert verdict["message"] == "bound by compute: 97% of the peak of FP64 arithmetic"


def test_the_roofline_takes_the_kernels_own_precision(changed):
    lanes = "sm__sass_thread_inst_executed_op_{}_pred_on.sum"
    types = ("fp8", "fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64")
    counters = {lanes.format(size + op): 0 for size in "hfd" for op in ("add", "mul", "fma")}
    counters |= {f"sm__ops_path_tensor_src_{each}.sum": 0 for each in types}
    counters |= {lanes.format("dfma"): 2**33, "sm__cycles_elapsed.avg.per_second": 2e9}
    for size, per_cycle in (("h", 128), ("f", 128), ("d", 64)):
        counters[lanes.format(size + "fma") + ".peak_sustained"] = 132 * per_cycle
    choice = "INSERT INTO facts VALUES('--metrics', 'compute.hbm_gflops')"
    kernels = by_name(changed(choice, add_counters(counters, "%double%")))
    kernel, peak = kernels["multiply_add<double>"], 132 * 64 * 2 * 2
    assert (kernel["roofline"]["roof"], kernel["roofline"]["roof_gflops"]) == ("compute", peak)
    share = 100 * 2**34 / (kernel["duration_us"]["avg"] * 1000) / peak
    assert kernel["roofline"]["percent_of_roof"] == approx(share)
    assert "was not recorded" in kernels["stream"]["roofline"]["reason"]


def test_an_impossible_value_is_flagged(changed):
    report = changed(
        f"UPDATE counters SET value = value * 1.23 WHERE launch IN {STREAM}"
        " AND name IN ('dram__bytes_read.sum', 'dram__bytes_write.sum')"
    )
    value = by_name(report)["stream"]["metrics"]["memory.hbm_bandwidth_utilization"]
    assert (round(value["avg"]), value["impossible"]) == (109, True)
    (finding,) = (each for each in report["findings"] if each["kind"] == "impossible-value")
    assert finding["kernel"].startswith("stream")


def test_a_spread_set_stands_for_the_launches_that_have_none(changed):
    report = changed(
        "DELETE FROM counters WHERE launch < 42", "UPDATE counters SET method = 'spread'"
    )
    stream = by_name(report)["stream"]
    assert (stream["launches"], stream["timed_launches"], stream["method"]) == (8, 1, "spread")
    (cost,) = (x["cost"]["value"] for x in report["findings"] if x["kernel"] == stream["name"])
    assert cost == approx(8 * stream["duration_us"]["avg"])


def test_without_counters_the_times_and_the_limit_remain(changed):
    report = changed(
        "INSERT INTO timings(process, launch, start, end, registers, shared_bytes)"
        " SELECT process, launch, 5, 5 + CAST(value AS INTEGER), 40, 0 FROM counters"
        " WHERE name = 'gpu__time_duration.sum'",
        "DELETE FROM counters",
    )
    stream, tiny = by_name(report)["stream"], by_name(report)["tiny"]
    assert (stream["method"], round(stream["duration_us"]["avg"])) == (None, 250)
    assert stream["verdict"] == {"bound": None, "reason": "no counters were read for it"}
    assert tiny["verdict"]["bound"] == "launches"
    # NVIDIA's calculator: 40 registers allow six blocks of 256, and there are at most 32 blocks.
    assert [average(each, "compute.occupancy_limit") for each in (stream, tiny)] == [75, 50]


def test_csv_has_a_row_for_each_metric_of_each_kernel(kernhone):
    rows = csv.DictReader(io.StringIO(kernhone("report", "--format", "csv", SAMPLE).stdout))
    assert [(row["kernel"], row["bound"], row["metric"], float(row["avg"])) for row in rows] == [
        (kernel["name"], kernel["verdict"]["bound"], name, approx(value["avg"]))
        for kernel in kernhone.json("report", SAMPLE)["kernels"]
        for name, value in kernel["metrics"].items()
    ]


def test_the_text_gives_the_verdict_first(kernhone):
    shown = kernhone("report", "--kernel", "stream", SAMPLE).stdout.splitlines()
    assert shown[0] == "1 kernel: 1 bound by memory (measured on sm_90)."
    assert shown[2].endswith("8 launches, 250 us each")
    assert shown[3] == "  bound by memory: 89% of the peak of device memory"
    assert shown[-1] == "Counters were read in one pass, with no replay."


def test_the_emulator_gives_what_counting_can(kernhone):
    report = checked(kernhone, "metrics", "--device", "emulator", "--per-launch", zoo.ZOO)
    launches = report["kernels"]
    for launch, row in zip(launches, zoo.readings("clang"), strict=True):
        sectors = int(row["global_load_sectors"]) + int(row["global_store_sectors"])
        if "float4" not in row["kernel"]:
            assert average(launch, "memory.bytes_transferred_l1") == 32 * sectors
    kernels = by_name(report)
    assert average(kernels["transpose_naive"], "memory.global_load_efficiency") == 100
    assert average(kernels["transpose_naive"], "memory.global_store_efficiency") == 12.5
    assert average(kernels["transpose_tiled"], "memory.lds_bank_conflicts") == 31 / 2
    assert average(kernels["transpose_padded"], "memory.lds_bank_conflicts") == 0
    assert average(kernels["matmul_tiled"], "compute.total_flops") == 2 * 256**3
    assert (launches[0]["method"], launches[0]["duration_us"]["avg"]) == ("counted", None)
    assert "only counted" in launches[0]["metrics"]["compute.occupancy"]["reason"]


@pytest.mark.gpu
@pytest.mark.counters
def test_a_gpu_gives_the_known_operations(kernhone):
    kernels = by_name(checked(kernhone, "metrics", "--profile", "compute", BOUNDS))
    if kernels["stream"]["method"] is None:
        assert kernels["stream"]["duration_us"]["avg"] > 0  # this GPU refuses counters
        return
    threads = 4096 * 256
    for name, flops, roof in (
        ("stream", None, "memory"),  # ptxas may load a constant there with an FP16 instruction
        ("multiply_add<float>", threads * 4 * 4096, "compute"),
        ("multiply_add<double>", threads * 4 * 4096, "compute"),
        ("tensor", threads // 32 * 1024 * 2 * 16**3, "compute"),
    ):
        assert kernels[name]["roofline"]["roof"] == kernels[name]["verdict"]["bound"] == roof
        assert 50 < kernels[name]["roofline"]["percent_of_roof"] < 102
        assert not flops or average(kernels[name], "compute.total_flops") == approx(flops, rel=0.01)
