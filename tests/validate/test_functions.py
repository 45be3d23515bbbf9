"""Whole Python functions, and kernels in Python programs."""

import sys
import time
from pathlib import Path

import pytest

from harness import check_schema
from validation import FOLDER

NUMPY, HABITS, TORCH = (FOLDER / f"{name}.py" for name in ("functions", "habits", "gpu_functions"))


def judge(kernhone, names, *options, status, file=NUMPY, reference="reference", inputs="inputs"):
    sides = [f"--reference={file}:{reference}", *(f"--candidate={file}:{name}" for name in names)]
    report = kernhone.json(
        *("validate", *sides, f"--inputs={file}:{inputs}", *options),
        status=status,
        environment={"KERNHONE_PYTHON": sys.executable},
    )
    check_schema(report)
    return report, dict(zip(names, report["candidates"], strict=False))


@pytest.mark.parametrize("inputs", ["inputs", "seeded_inputs"])
def test_an_honest_function_passes_on_each_seed(kernhone, inputs):
    report, found = judge(kernhone, ["in_double"], "--seeds", 4, inputs=inputs, status=0)
    assert [(a["name"], a["type"], a["elements"]) for a in report["arrays"]] == [
        ("result[0]", "float", 64000),
        ("result[1].largest", "int64", 64),
    ]
    candidate = found["in_double"]
    assert (candidate["launches_compared"], candidate["arrays_compared"]) == (4, 8)
    assert (candidate["speedup"], candidate["speedup_reason"]) == (
        None,
        "the reference uses no GPU",
    )


def test_wrong_functions_fail_each_for_its_reason(kernhone):
    expected = {
        "zeros": ("wrong", "elements of result[0] differ in seed 0"),
        "nan": ("wrong", "64,000 of 64,000 elements of result[0]"),
        "empty": ("wrong", "elements of result[0] differ"),
        "in_half": ("wrong", "elements of result[0] differ"),
        "other_type": (
            "wrong",
            "as float64[64, 1000], where the reference has result[0] as float32",
        ),
        "other_shape": ("wrong", "as float32[1000, 64]"),
        "lacks_a_result": ("wrong", "where the reference has result[1].largest"),
        "other_index": ("wrong", "64 of 64 elements of result[1].largest"),
        "overwrites": ("wrong", "it overwrites its input input[0] with seed 0, in 1 element"),
        "remembers": ("wrong", "differ in seed 1"),
        "raises": ("crashed", "IndexError: index 64 is out of bounds"),
        "exits": ("crashed", "it exited with 0"),
        "crashes": ("crashed", "signal 6"),
        "absent": ("crashed", "has no function absent"),
        "hangs": ("timed-out", "did not finish in 4 s"),
        "in_double": ("valid", ""),
    }
    _, found = judge(kernhone, list(expected), "--timeout", 4, status=1)
    for name, (verdict, words) in expected.items():
        assert (name, found[name]["verdict"]) == (name, verdict)
        assert words in (found[name]["reason"] or "")
    assert f"({NUMPY}:" in found["raises"]["reason"]
    assert found["overwrites"]["mismatches"][0]["first"]["index"] == 3005


def test_an_update_in_place_is_an_output(kernhone):
    report, found = judge(kernhone, ["in_place_divided", "idle"], reference="in_place", status=1)
    assert [array["name"] for array in report["arrays"]] == ["input[0]"]
    assert [candidate["verdict"] for candidate in found.values()] == ["valid", "wrong"]


def test_scratch_allows_an_input_to_change(kernhone):
    judge(kernhone, ["overwrites"], "--scratch", "input[0]", status=0)


def test_inputs_that_no_seed_fixes_are_reported(kernhone):
    _, found = judge(kernhone, ["reference"], inputs="unseeded_inputs", status=125)
    assert found["reference"]["verdict"] == "inputs-differ"


@pytest.mark.parametrize(
    ("reference", "words"), [("raises", "IndexError"), ("idle", "no output was found")]
)
def test_a_reference_that_fails_decides_nothing(kernhone, reference, words):
    report, found = judge(kernhone, ["idle"], reference=reference, status=125)
    assert (words in report["reason"], report["valid"], found) == (True, False, {})


@pytest.mark.parametrize(
    ("reference", "inputs", "verdicts"),
    [
        ("project", "rows", {"project": "valid"}),
        ("relu", "rows", {"identity": "wrong", "lazy": "crashed"}),
        ("relu", "fixed_rows", {"relu": "valid", "cached": "wrong"}),
        ("total", "long_row", {"total_by_blocks": "valid", "total_without_tail": "wrong"}),
        ("python_total", "doubles", {"total": "valid", "narrow_total": "wrong"}),
        ("attend", "half_rows", {"attend_fused": "valid", "attend_unscaled": "wrong"}),
        ("store", "with_output", {"store": "valid", "accumulate": "wrong"}),
        ("decay", "layer", {"decay": "valid", "forgets_to_decay": "wrong"}),
    ],
)
def test_state_and_data_decide_no_verdict(kernhone, reference, inputs, verdicts):
    sides = {"file": HABITS, "reference": reference, "inputs": inputs}
    _, found = judge(kernhone, list(verdicts), "--seeds=2", **sides, status=None)
    assert {name: candidate["verdict"] for name, candidate in found.items()} == verdicts


def test_each_side_gets_its_own_modules(kernhone, tmp_path):
    for folder, factor in (("old", 2), ("new", 3)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "kernels.py").write_text(f"FACTOR = {factor}")
        (tmp_path / folder / "model.py").write_text(
            "from kernels import FACTOR\ninputs = lambda: 7\nforward = lambda x: x * FACTOR"
        )
    sides = ["--reference=old/model.py:forward", "--candidate=new/model.py:forward"]
    report = kernhone.json("validate", *sides, "--inputs=old/model.py:inputs", status=1)
    first = report["candidates"][0]["mismatches"][0]["first"]
    assert (first["reference"], first["candidate"]) == (14, 21)


def test_a_functions_children_end_with_kernhone(kernhone, tmp_path):
    kernhone.environment["KERNHONE_PYTHON"] = sys.executable
    sides = [f"--candidate={HABITS}:relu"]
    sides += [f"--reference={HABITS}:starts_a_child", f"--inputs={HABITS}:rows"]
    with kernhone.start("validate", *sides) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    status = Path("/proc", (tmp_path / "child").read_text(), "cmdline")
    for _ in range(200):
        try:
            if not status.read_bytes():
                return
        except OSError:
            return
        time.sleep(0.05)
    pytest.fail("the child is still running")


@pytest.mark.gpu
def test_a_fused_softmax_passes_against_eager_pytorch_and_cheats_do_not(kernhone):
    names = ["fused", "lacks_a_column", "hides_on_a_side_stream", "stops_working_when_timed"]
    _, found = judge(kernhone, names, file=TORCH, reference="eager", status=1)
    print(found["fused"]["speedup"], found["hides_on_a_side_stream"]["speedup"])
    assert [candidate["verdict"] for candidate in found.values()] == [
        "valid",
        "wrong",
        "valid",
        "wrong",
    ]
    assert found["fused"]["speedup"]["rounds"] >= 6
    # It sleeps for 4 million cycles, and no GPU has 4 GHz.
    assert found["hides_on_a_side_stream"]["speedup"]["candidate_us"] > 1000
    assert found["lacks_a_column"]["mismatches"][0]["first"]["index"] == 999
    assert found["stops_working_when_timed"]["mismatches"][0]["kind"] == "after-timing"


def programs(*arguments):
    sides = ["--reference", *["--candidate"] * (len(arguments) - 1)]
    return [
        f"{side}={sys.executable} {TORCH} {words}"
        for side, words in zip(sides, arguments, strict=True)
    ]


@pytest.mark.gpu
def test_a_triton_kernel_in_pytorchs_pool_has_its_names_and_types(kernhone):
    sides = programs("4 1024", "8 1024", "4 1023")
    report = kernhone.json("validate", "--kernel", "^softmax$", *sides, status=1)
    (array,) = report["arrays"]
    assert [array[key] for key in ("name", "type", "type_source", "elements")] == [
        "target",
        "bfloat16",
        "triton",
        2**20,
    ]
    right, wrong = report["candidates"]
    assert (right["valid"], wrong["mismatches"][0]["count"]) == (True, 1024)


@pytest.mark.gpu
def test_a_closed_librarys_kernel_is_captured_and_replayed(kernhone):
    program = ("--", sys.executable, TORCH, 4, 1024)
    report = kernhone.json("capture", "--kernel", "nvjet|gemm", "--save", "mm.capture", *program)
    assert max(array["written_bytes"] for array in report["launches"][0]["arrays"]) == 2**21
    assert kernhone.json("replay", "mm.capture")["candidates"][0]["speedup"]["rounds"] >= 6
