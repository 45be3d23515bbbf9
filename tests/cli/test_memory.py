"""`kernhone memory` from end to end. Tests that take `device` run in the emulator and on a GPU."""

import json
import re
import signal

import pytest

import programs
import zoo
from harness import ROOT, check_schema

HABITS = zoo.KERNELS / "habits.cu"


def test_the_zoo_equals_the_hardware_counters(kernhone, device):
    done = kernhone(
        "memory", "--device", device, "--per-launch", "--output", "zoo.json", zoo.ZOO, "--", 16
    )
    report = json.loads((kernhone.folder / "zoo.json").read_text())
    assert done.stdout == zoo.OUTPUT
    (zoo.check_machine_code if device == "gpu" else zoo.check_ir)(report)
    assert report["origin"] == {"gpu": "measured", "emulator": "emulated"}[device]
    assert (report["partial"], report["program_exit"], report["unprobed"]) == (False, 0, [])
    check_schema(report)
    assert {(f["launch"], f["kind"], f["line"]) for f in report["findings"]} >= {
        (1, "uncoalesced", 21),
        (7, "uncoalesced", 46),
        (8, "bank-conflict", 54),
    }


def test_the_readme_shows_the_real_report(kernhone):
    (kernhone.folder / "examples").symlink_to(ROOT / "examples")
    shown = kernhone("memory", "--device", "emulator", "examples/transpose.cu").stdout
    assert shown.startswith("2 of 3 kernels waste")
    assert shown in (ROOT / "README.md").read_text()


@pytest.fixture
def habits(kernhone, device):
    def record(habit, *options, count=1, status=0):
        arguments = ["--device", device, *options, HABITS, "--", habit, count]
        report = kernhone.json("memory", *arguments, status=status)
        check_schema(report)
        return report

    return record


def loads(report):
    """For each entry of `spread`, the sum of its launches' strides."""
    return [
        site["transactions"] // 16
        for kernel in report["kernels"]
        for site in kernel["sites"]
        if site["access"] == "load"
    ]


@pytest.mark.parametrize(
    ("options", "strides"),
    [
        ((), [1, 2, 3, 4, 5]),
        (("--launches", "first"), [1]),
        (("--launches", "3"), [4]),
        (("--launches", "1:3"), [2, 3]),
        (("--kernel", r"^spread\(float const\*"), [1, 2, 3, 4, 5]),
        (("--kernel", "clear"), []),
    ],
)
def test_filters_pick_the_same_launches_in_a_run_and_in_a_report(
    kernhone, habits, options, strides
):
    filtered = habits("strides", "--per-launch", *options, count=5)
    whole = habits("strides", count=5)
    later = kernhone.json("report", "--per-launch", *options, whole["run_id"])
    assert loads(filtered) == strides
    assert later["kernels"] == filtered["kernels"]


def test_a_random_launch_is_one_of_each_kernel(kernhone, habits):
    drawn = habits("strides", "--per-launch", "--launches", "random", count=30)
    whole = habits("strides", count=30)
    later = kernhone.json("report", "--per-launch", "--launches", "random", whole["run_id"])
    assert sorted(kernel["name"][:5] for kernel in drawn["kernels"]) == ["clear", "sprea"]
    assert later["kernels"] == drawn["kernels"]


def test_ranges_and_pauses_pick_launches(habits):
    outer = habits("marked", "--per-launch", "--range", "outer")
    assert loads(outer) == [2, 3, 4]
    assert [kernel["ranges"] for kernel in outer["kernels"]][:2] == [["outer"], ["outer", "inner"]]
    assert loads(habits("marked", "--per-launch", "--range", "outer", "--launches", "1")) == [3]
    assert loads(habits("marked", "--per-launch", "--start-paused")) == [3, 4]


def test_a_filter_that_matches_nothing_names_what_ran(habits):
    report = habits("strides", "--kernel", "absent")
    assert report["kernels"] == []
    assert report["not_selected"] == ["spread(float const*, float*, int)", "clear(float*)"]


def test_a_graphs_launches_are_told_apart(habits):
    assert loads(habits("graph", "--per-launch", count=2)) == [2, 4, 2, 4]
    assert loads(habits("graph", "--per-launch", "--launches", "1:3", count=2)) == [4, 2]
    assert loads(habits("graph", count=1000)) == [6000]
    assert loads(habits("wide-graph", count=1000)) == [3 * 125 * 36]


def test_threads_forks_and_resets_lose_nothing(habits):
    assert loads(habits("threads", count=500)) == [500 * (1 + 2 + 3 + 4)]
    assert loads(habits("fork")) == [4]
    assert [kernel["launches"] for kernel in habits("reset")["kernels"]] == [1, 1]


@pytest.mark.parametrize("habit", ["brief-threads", "waited-threads", "crowded-threads"])
def test_streams_may_end_at_any_moment(habits, habit):
    assert loads(habits(habit, count=25)) == [25 * 20 * (1 + 2 + 3 + 4)]


def test_a_pool_that_one_thread_fills_costs_the_others_no_launch(habits):
    report = habits("hoard", count=4)
    assert (loads(report), report["unprobed"]) == ([4 * (16384 + 4 * 2)], [])


def test_the_collectors_memory_does_not_grow_with_launches(kernhone, device):
    done = kernhone("memory", "--device", device, "--format", "json", HABITS, "--", "many", 100000)
    assert loads(json.loads(done.stdout)) == [150000]
    assert int(re.search(r"grew by (-?\d+) KiB", done.stderr)[1]) < 1000


@pytest.mark.parametrize("habit", ["crash", "copy-crash"])
def test_a_crash_keeps_what_was_read_back(habits, habit):
    report = habits(habit, status=128 + signal.SIGSEGV)
    assert (loads(report), report["partial"]) == ([2], True)
    assert report["program_exit"] == 128 + signal.SIGSEGV


def test_a_timeout_keeps_what_was_read_back(habits, device):
    # On a GPU that other tests share, starting alone can take seconds.
    report = habits("hang", "--timeout", 3 if device == "emulator" else 30, status=124)
    assert (loads(report), report["partial"]) == ([2], True)


def test_the_programs_status_comes_before_findings(habits):
    assert loads(habits("exit", "--fail-on-findings", count=3, status=3)) == [2]
    habits("exit", "--fail-on-findings", count=0, status=1)
    habits("strides", "--fail-on-findings", count=1, status=0)


def test_a_faulting_kernel_keeps_the_launches_before_it(habits, device):
    report = habits("fault", status={"emulator": 125, "gpu": 7}[device])
    assert loads(report) == [2]
    assert [kernel["name"] for kernel in report["unprobed"]] == ["clear(float*)"]


def test_a_program_that_launches_nothing_is_an_error(kernhone, device):
    done = kernhone("memory", "--device", device, HABITS, "--", "nothing", status=125)
    assert (done.stdout, done.stderr) == ("", f"kernhone: {HABITS} launched no kernel\n")


def test_a_run_survives_the_death_of_kernhone(kernhone):
    command = ["memory", "--device", "emulator", "--save", "kept.run", HABITS, "--", "hang"]
    with kernhone.start(*command) as process:
        assert process.stdout.readline() == "hanging\n"
    report = kernhone.json("report", "kept.run")
    assert (loads(report), report["partial"], report["program_exit"]) == ([2], True, None)


DRIVER_WITH_A_THREAD = """\
#include <pthread.h>
#include <unistd.h>
static void *idle(void *unused) { for (;;) pause(); }
int cuInit(unsigned flags) { pthread_t thread; pthread_create(&thread, 0, idle, 0); return 100; }
"""


@pytest.mark.parametrize("driver", [None, DRIVER_WITH_A_THREAD], ids=["alone", "beside-a-driver"])
def test_an_interrupt_ends_the_program_and_reports(kernhone, driver):
    if driver:
        programs.save(kernhone.folder, {"driver.c": driver})
        programs.run(kernhone.folder, "cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1")
        kernhone.environment["LD_LIBRARY_PATH"] = str(kernhone.folder)
    device = "auto" if driver else "emulator"
    with kernhone.start("memory", "--device", device, HABITS, "--", "hang") as process:
        assert process.stdout.readline() == "hanging\n"
        process.send_signal(signal.SIGINT)
        assert "1 of 1 kernel wastes" in process.stdout.read()
        assert process.wait() == 128 + signal.SIGINT
