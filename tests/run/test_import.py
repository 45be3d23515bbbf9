"""`import`, on made-up output in each format and on recordings from real GPUs."""

import csv
import io
import os
import random
from pathlib import Path
from statistics import mean

import pytest
from pytest import approx

from harness import ROOT, check_schema
from run import rocprof_output as made
from run.rocprof_output import SAXPY, SCALE


def imported(kernhone, *arguments):
    report = kernhone.json("import", *arguments)
    check_schema(report)
    return report


def by_name(report):
    return {kernel["name"]: kernel for kernel in report["kernels"]}


def averages(kernel):
    return {name: value["avg"] for name, value in kernel["metrics"].items()}


@pytest.fixture(params=["csv", "json", "rocpd"])
def output(request, tmp_path):
    folder = tmp_path / "out" / "host"
    folder.mkdir(parents=True)
    if request.param == "csv":
        made.save_tables(folder)
    elif request.param == "json":
        (folder / "4242_results.json").write_text(made.results_json())
    else:
        made.save_database(folder / "4242_results.db")
    return request.param, folder.parent


def test_counters_give_metrics(kernhone, output):
    report = imported(kernhone, output[1])
    assert (report["command"], report["origin"]) == ("metrics", "imported")
    assert (report["arch"], report["device"]) == ("gfx942", "AMD Instinct MI300X")
    saxpy, scale = report["kernels"]
    assert (saxpy["name"], saxpy["launches"], saxpy["method"]) == (SAXPY, 2, "imported")
    assert saxpy["duration_us"] == {"avg": 30, "min": 20, "max": 40, "total": 60}
    moved = made.READ_BYTES + made.WRITTEN_BYTES
    expected = {
        "memory.bytes_transferred_hbm": moved,
        "memory.hbm_read_bandwidth": mean([made.READ_BYTES / 20e3, made.READ_BYTES / 40e3]),
        "memory.hbm_bandwidth_utilization": mean([moved / 20e3, moved / 40e3]) / 53.248,
        "memory.l2_hit_rate": 25,
        "memory.l2_utilization": 20,
        "compute.gpu_utilization": 80,
        "compute.occupancy": 50,
        "compute.occupancy_limit": 50,  # four blocks of 16 KiB, of four waves each
        "compute.issue_rate": 10,
    }
    assert {name: averages(saxpy)[name] for name in expected} == approx(expected)
    assert saxpy["counters"]["MeanOccupancyPerCU"]["avg"] == 16.384
    assert saxpy["metrics"]["memory.l1_hit_rate"] == {
        "avg": None,
        "unit": "Percent",
        "reason": "the counter TCP_TCC_READ_REQ_sum was not recorded",
    }
    # 79 MB in 3 us
    assert scale["metrics"]["memory.hbm_bandwidth_utilization"]["impossible"]
    assert "impossible" not in saxpy["metrics"]["memory.hbm_bandwidth_utilization"]


def test_traces_give_launches_copies_and_ranges(kernhone, output):
    kind, folder = output
    report = imported(kernhone, "--show", "trace", "--per-launch", folder)
    keys = ("name", "grid", "block", "ranges", "registers", "shared_bytes", "device", "stream")
    assert [(*map(each.get, keys), each["duration_us"]["avg"]) for each in report["kernels"]] == [
        (SAXPY, [64, 64, 1], [64, 4, 1], ["step, one"], 24, 16384, 2, 1, 20),
        (SCALE, [4, 1, 1], [256, 1, 1], ["step, one"], 24, 16384, 2, 1, 3),
        (SAXPY, [64, 64, 1], [64, 4, 1], [], 24, 16384, 2, 1, 40),
    ]
    (copy,) = report["copies"]
    assert (copy["kind"], copy["duration_us"]["total"]) == ("host-to-device", 5.5)
    assert copy["bytes"] == (None if kind == "csv" else 4096)


@pytest.mark.parametrize("output", ["csv", "json"], indirect=True)
def test_samples_give_lines(kernhone, output):
    kind, folder = output
    (kernel,) = imported(kernhone, "--show", "lines", folder)["kernels"]
    assert (kernel["name"], kernel["launches"], kernel["cycles"]) == (SAXPY, 2, None)
    assert [(x["file"], x["line"], x["percent"], x["stalls"]) for x in kernel["lines"]] == [
        ("/src/saxpy.hip", 7, 80, {"waitcnt": 7}),
        ("/src/saxpy.hip", 5, 20, {"alu_dependency": 2}),
    ]
    offsets = [None] * 3 if kind == "csv" else [0x1610, 0x1600, 0x1618]
    assert [each["offset"] for each in kernel["instructions"]] == offsets


@pytest.mark.parametrize("files", ["table", "code", "both"])
def test_a_thread_trace_gives_cycles_and_executions(kernhone, tmp_path, files):
    name = "ui_output_agent_77_dispatch_3"
    (tmp_path / name).mkdir()
    (tmp_path / name / "se0_sm0_sl0_wv0.json").write_text("{")
    if files != "code":
        made.save_table(tmp_path / f"stats_{name}.csv", made.thread_trace_table())
    if files != "table":
        (tmp_path / name / "code.json").write_text(made.thread_trace_json())
    (kernel,) = imported(kernhone, tmp_path)["kernels"]
    assert (kernel["name"], kernel["launches"]) == (SAXPY, 1)
    assert [(x["line"], x["cycles"], x["executions"], x["stalls"]) for x in kernel["lines"]] == [
        (7, 9000, 48, {"stalled": 8808}),
        (5, 276 + 48, 48, {"stalled": 96, "idle": 48}),
    ]


def test_samples_of_another_run_do_not_take_a_kernels_name(kernhone, tmp_path):
    made.save_tables(tmp_path, "kernel_trace")
    rows = [row | {"Sample_Timestamp": 5} for row in made.sample_table(stochastic=False)]
    made.save_table(tmp_path / "4242_pc_sampling_host_trap.csv", rows)
    (kernel,) = imported(kernhone, tmp_path)["kernels"]
    assert (kernel["name"], kernel["stalls"]) == ("(unnamed kernels)", {"unknown": 10})


def test_passes_are_joined_and_processes_kept_apart(kernhone, tmp_path):
    for number, name in enumerate(["TCC_HIT_sum", "TCC_MISS_sum"], 1):
        for process in (10 * number - 1, 10 * number):
            # The later pass launches one kernel more, which shifts the ids.
            first = [made.DISPATCHES[1]._replace(id=0, name="warm_up")] * (number - 1)
            path = tmp_path / f"pmc_{number}/host/{process}_counter_collection.csv"
            made.save_table(path, made.counter_table([name], first + made.DISPATCHES))
    report = imported(kernhone, "--per-launch", "--metrics", "memory.l2_hit_rate", tmp_path)
    assert [(x["process"], x["name"], *averages(x).values()) for x in report["kernels"]] == [
        (process, name, 25) for process in (0, 1) for name in (SAXPY, SCALE, SAXPY)
    ]
    assert "the counters of 2 launches of the later passes were left out" in report["remarks"][-1]


def test_a_file_with_no_records_hides_no_other(kernhone, tmp_path):
    made.save_database(made.save_tables(tmp_path, "agent_info") / "4242_results.db")
    (tmp_path / "4242_results.json").write_text(made.results_json(()))
    assert [kernel["launches"] for kernel in imported(kernhone, tmp_path)["kernels"]] == [2, 1]


def test_an_import_is_a_run_like_any_other(kernhone, tmp_path):
    folder = made.save_tables(tmp_path / "out")
    first = imported(kernhone, "--profile", "quick", "--save", "a.run", "--kernel", "saxpy", folder)
    assert kernhone.json("report", "--kernel", "saxpy", "a.run") == first
    assert list(by_name(kernhone.json("report", "a.run"))) == [SAXPY, SCALE]


def test_a_lone_file_finds_its_gpu_or_is_told(kernhone, tmp_path):
    path = made.save_tables(tmp_path, "counter_collection") / "4242_counter_collection.csv"
    limit = ("--metrics", "compute.occupancy_limit", path)
    (value,) = imported(kernhone, *limit)["kernels"][0]["metrics"].values()
    assert (value["avg"], value["reason"]) == (None, "the run does not name its chip")
    assert [*averages(imported(kernhone, "--arch", "gfx90a", *limit)["kernels"][0]).values()] == [
        50
    ]
    made.save_tables(tmp_path, "agent_info")
    assert imported(kernhone, path)["arch"] == "gfx942"


def as_a_spreadsheet(text, chance):
    """The same table, in a form that is drawn at random."""
    header, *rows = csv.reader(io.StringIO(text))
    delimiter, mark, groups = chance.choice(
        [(";", ",", ""), (";", ",", "."), (";", ",", "\u202f"), (",", ".", ","), ("\t", ".", "")]
    )

    def spell(cell):
        whole, _, fraction = cell.partition(".")
        if not (whole + fraction).isdigit():
            return cell
        fraction = fraction.rstrip("0")
        return f"{int(whole):,}".replace(",", groups) + (mark + fraction if fraction else "")

    order = chance.sample(range(len(header)), len(header))
    file = io.StringIO()
    file.write(chance.choice(["", f"sep={delimiter}\r\n", "Run of 3 May, second try\r\n\r\n"]))
    writer = csv.writer(file, delimiter=delimiter, lineterminator=chance.choice(["\r\n", "\r"]))
    writer.writerow(header[at] for at in order)
    writer.writerows([spell(row[at]) for at in order] for row in rows)
    writer.writerow([""] * len(header))
    return file.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))


def check_spreadsheets(kernhone, folder, copy, subjects, rounds):
    def reports(path):
        found = [imported(kernhone, "--per-launch", "--show", each, path) for each in subjects]
        return [report | {"run_id": None, "remarks": len(report["remarks"])} for report in found]

    expected, chance = reports(folder), random.Random(5)
    copy.mkdir()
    for _ in range(rounds):
        for path in folder.glob("*.csv"):
            (copy / path.name).write_bytes(as_a_spreadsheet(path.read_text(), chance))
        assert reports(copy) == expected


def test_what_a_spreadsheet_saves_gives_the_same(kernhone, tmp_path):
    folder = made.save_tables(tmp_path / "out")
    check_spreadsheets(kernhone, folder, tmp_path / "copy", ("trace", "lines", "metrics"), 8)


def test_rounded_timestamps_are_lost_and_the_rest_is_kept(kernhone, tmp_path):
    rows = [row | made.times("1.55015E+15", "1.55016E+15") for row in made.counter_table()]
    report = imported(kernhone, made.save_table(tmp_path / "counters.csv", rows))
    saxpy = by_name(report)[SAXPY]
    assert saxpy["duration_us"]["avg"] is None
    assert "too coarse" in saxpy["metrics"]["memory.hbm_read_bandwidth"]["reason"]
    assert averages(saxpy)["memory.bytes_transferred_hbm"] == made.READ_BYTES + made.WRITTEN_BYTES
    assert any("timestamps such as 1.55015E+15" in remark for remark in report["remarks"])


def test_a_file_that_was_cut_short_is_partial(kernhone, tmp_path):
    path = made.save_table(tmp_path / "trace.csv", made.kernel_table())
    path.write_text(path.read_text()[:-40])
    report = imported(kernhone, path)
    assert report["partial_reasons"] == ["trace.csv ends in the middle of a row"]
    assert sum(kernel["launches"] for kernel in report["kernels"]) == 2


TITLES = "Dispatch_Id;Kernel_Name;Counter_Name;Counter_Value\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "bad.csv is empty"),
        ("a,b,c\n1,2,3\n", "bad.csv is not the output of rocprofv3"),
        (TITLES, "holds no launches, counters or samples"),
        ("Dispatch_Id,Counter_Name,Counter_Value\n", "lacks the column Kernel_Name"),
        (TITLES + "1;k;SQ_WAVES;many\n", 'line 2: Counter_Value is "many", which is not a number'),
        (TITLES + "1;k;SQ_WAVES;16.384\n", "can be read in two ways"),
        (TITLES + "\n1E+3;k;SQ_WAVES;1\n", 'line 3: Dispatch_Id is "1E+3", but every row needs'),
        (TITLES + "-1;k;SQ_WAVES;1\n", "not a whole number"),
        (TITLES + "1;k;l;SQ_WAVES;1\n", "it has 5 cells, but the header has 4"),
        (made.results_json()[:-200], "ends before its JSON does"),
        ('{"rocprofiler-sdk-tool": [{"agents": [{"id": oops}]}]}', "is not valid JSON near byte"),
        ("SQLite format 3\0" + "x" * 200, "cannot read bad.csv as rocprofv3's database"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_the_cause(kernhone, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    done = kernhone("import", "bad.csv", status=125)
    assert message in done.stderr
    assert not done.stdout


def test_wrong_requests_are_refused(kernhone, tmp_path):
    made.save_tables(tmp_path, "kernel_trace")
    assert "holds no counters" in kernhone("import", "--show", "metrics", ".", status=125).stderr
    assert "cannot read absent" in kernhone("import", "absent", status=125).stderr
    assert "nothing to import" in kernhone("import", status=2).stderr
    assert "no chip of AMD" in kernhone("import", "--arch", "sm_90", ".", status=2).stderr


@pytest.fixture
def recordings():
    for folder in (os.environ.get("KERNHONE_SHARED", ROOT / "shared"), ROOT.parent / "shared"):
        if (path := Path(folder, "amd-recordings")).exists():
            return path
    pytest.skip("needs the shared folder")


COPIED = 1_048_576 * 8


def test_the_copy_on_an_mi200(kernhone, recordings):
    report = imported(kernhone, "--per-launch", recordings / "vcopy-MI200")
    first = report["kernels"][0]
    assert first["name"] == "vecCopy(double*, double*, double*, int, int)"
    assert (first["grid"], first["duration_us"]["avg"]) == ([4096, 1, 1], 20.48)
    found = averages(first)
    assert found["memory.bytes_transferred_hbm"] == approx(2 * COPIED, rel=0.001)
    assert found["memory.hbm_write_bandwidth"] == COPIED / 20480
    assert found["memory.hbm_bandwidth_utilization"] == approx(50, rel=0.001)
    assert found["memory.l2_hit_rate"] == approx(100 * 72935 / (72935 + 131081))
    assert found["compute.total_flops"] == 0
    assert [kernel["verdict"]["bound"] for kernel in report["kernels"]] == ["memory"] * 3


def test_the_copy_on_an_mi300x_has_lost_its_times(kernhone, recordings):
    (kernel,) = imported(kernhone, recordings / "vcopy-MI300X_A1" / "pmc_perf.csv")["kernels"]
    assert (kernel["arch"], kernel["launches"]) == ("gfx942", 3)
    assert averages(kernel)["memory.bytes_transferred_hbm"] == approx(2 * COPIED, rel=0.002)
    assert kernel["duration_us"]["avg"] is kernel["verdict"]["bound"] is None
    rates = [value["avg"] for value in kernel["metrics"].values() if value["unit"].endswith("/s")]
    assert rates == [None] * 4


def test_rocprofv3s_own_samples(kernhone, recordings):
    def rows(name):
        with (recordings / "rocprofv3" / name).open() as file:
            return list(csv.DictReader(file))

    report = imported(kernhone, "--per-launch", recordings / "rocprofv3/kernel_trace.csv")
    assert [(each["name"], each["duration_us"]["avg"]) for each in report["kernels"]] == [
        (row["Kernel_Name"], (int(row["End_Timestamp"]) - int(row["Start_Timestamp"])) / 1000)
        for row in sorted(rows("kernel_trace.csv"), key=lambda row: int(row["Dispatch_Id"]))
    ]
    for name in ("pc_sampling_stochastic_debug.csv", "pc_sampling_host_trap_debug.csv"):
        (kernel,) = imported(kernhone, recordings / "rocprofv3" / name)["kernels"]
        places = [row["Instruction_Comment"] for row in rows(name)]
        assert {f"{x['file']}:{x['line']}": x["samples"] for x in kernel["lines"]} == {
            place: places.count(place) for place in places if place and not place.endswith(":0")
        }


@pytest.mark.parametrize(
    ("name", "subjects"),
    [
        ("vcopy-MI200", ["metrics"]),
        ("vcopy-MI300X_A1", ["metrics"]),
        ("rocprofv3", ["trace", "lines", "metrics"]),
    ],
)
def test_recordings_as_a_spreadsheet_saves_them(kernhone, recordings, tmp_path, name, subjects):
    check_spreadsheets(kernhone, recordings / name, tmp_path / "copy", subjects, 3)
