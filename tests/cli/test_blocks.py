"""`kernhone blocks` from end to end."""

import collections
import csv
import io

import pytest

from harness import check_schema
from patterns import EMULATOR, change, every_path, line_of, record


@every_path
def test_a_branch_is_counted_with_its_lanes_and_found(kernhone, path):
    report = record(kernhone, "blocks", "branch", *path)
    (kernel,) = report["kernels"]
    (inside,) = (block for block in kernel["blocks"] if block["branchiness"])
    assert (inside["executions"], inside["active_lanes"], inside["branchiness"]) == (4, 32, 0.75)
    assert inside["first_line"] <= line_of("in the branch") <= inside["last_line"]
    assert (kernel["blocks"][0]["executions"], kernel["blocks"][0]["active_lanes"]) == (4, 128)
    (finding,) = (each for each in report["findings"] if each["kind"] == "divergence")
    assert finding["line"] == line_of("in the branch")
    assert finding["cost"]["value"] == inside["instructions"] * 3 // 4

    executed = collections.Counter()
    for block in kernel["blocks"]:
        executed.update({name: n * block["executions"] for name, n in block["opcodes"].items()})
    assert (kernel["opcodes"], kernel["instructions"]) == (executed, sum(executed.values()))


@every_path
def test_a_loops_block_runs_once_for_each_wave_and_turn(kernhone, path):
    (kernel,) = record(kernhone, "blocks", "accumulate", *path, count=9)["kernels"]
    assert max((each["executions"], each["active_lanes"]) for each in kernel["blocks"]) == (18, 576)
    assert kernel["active_lane_percent"] == 100


def test_the_emulator_says_why_it_has_no_time_or_placement(kernhone):
    (kernel,) = record(kernhone, "blocks", "branch", *EMULATOR)["kernels"]
    assert {(block["cycles"], block["time_percent"]) for block in kernel["blocks"]} == {
        (None, None)
    }
    assert (kernel["time_reason"], kernel["placement"], kernel["placement_reason"]) == (
        "the emulator does not model time",
        None,
        "the emulator has no compute units",
    )
    assert kernel["opcodes"]["store"] == 4 * 8


@pytest.mark.parametrize(
    ("threads", "percent", "kinds"),
    [(64, 100, []), (48, 75, ["short-waves"]), (1, 3.125, ["short-waves"])],
)
def test_a_short_wave_is_not_called_divergent(kernhone, threads, percent, kinds):
    report = record(kernhone, "blocks", "short", *EMULATOR, count=threads)
    assert report["active_lane_percent"] == percent
    assert [finding["kind"] for finding in report["findings"]] == kinds


@pytest.fixture
def timed(kernhone):
    """Gives a run as a GPU would leave it, with so many waves on each compute unit."""
    record(kernhone, "blocks", "branch", *EMULATOR, "--save=r.run")

    def with_waves(waves):
        place = "INSERT INTO placements SELECT tally, ?, ?, ? FROM launches"
        return change(
            kernhone.folder / "r.run",
            "UPDATE block_counts SET cycles = iif(lanes = 32, 200, 400)",
            *([place, 1 << 24 | 2 << 16 | unit, n, n] for unit, n in enumerate(waves)),
        )

    return with_waves


@pytest.mark.parametrize(
    ("waves", "kinds"),
    [([4] * 132, []), ([4] * 8, ["idle-units"]), ([8] + [4] * 131, ["uneven-placement"])],
)
def test_time_and_placement_are_shown_and_judged(kernhone, timed, waves, kinds):
    report = kernhone.json("report", timed(waves))
    check_schema(report)
    (kernel,) = report["kernels"]
    assert [block["time_percent"] for block in kernel["blocks"]] == [40, 20, 40]
    assert kernel["placement"][5] == dict(die=1, engine=2, compute_unit=5, thread_blocks=4, waves=4)
    assert [each["kind"] for each in report["findings"] if each["kind"] != "divergence"] == kinds
    assert f"on {len(waves)} compute units" in kernhone("report", "r.run").stdout


def test_csv_has_a_row_for_each_block(kernhone, timed):
    rows = list(csv.DictReader(io.StringIO(kernhone("report", "--format=csv", timed([])).stdout)))
    assert [(row["block"], row["active_lanes"], row["cycles"]) for row in rows] == [
        ("0", "128", "400"),
        ("1", "32", "200"),
        ("2", "128", "400"),
    ]
    assert "store 8" in rows[1]["opcodes"].split("; ")
