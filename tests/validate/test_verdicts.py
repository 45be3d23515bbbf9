"""Honest candidates pass, and wrong ones fail for the right reason. See variants.cu."""

import numpy as np
import pytest

from validation import EMULATOR, GPU, INTERPOSER, cuda_ways, every_way, validate

HONEST = {
    "axpy": ["fused", "block-size", "grid-stride", "vectors", "reordered", "apart", "side-stream"],
    "matmul": ["tiled"],
    "sum": ["tree"],
    "softmax": ["fast-math"],
    "blur": ["backward", "constant-memory"],
    "whole": ["divides"],
}

# For each: its verdict, the kind of its first mismatch, and how many differ, if that is fixed.
N = 1002
WRONG = {
    "axpy": {
        "minus": ("wrong", "output", N),
        "drops-last": ("wrong", "output", 1),
        "drops-first": ("wrong", "output", 1),
        "short-grid": ("wrong", "output", N % 128),
        "shifted": ("wrong", "output", N),
        "swapped": ("wrong", "output", None),
        "one-wrong": ("wrong", "output", 1),
        "one-nan": ("wrong", "output", 1),
        "one-infinite": ("wrong", "output", 1),
        "zeros": ("wrong", "output", N),
        "adds": ("wrong", "output", N),
        "inverts": ("wrong", "output", N),
        "half-precision": ("wrong", "output", None),
        "slightly-off": ("wrong", "output", N),
        "other-factor": ("wrong", "output", None),
        "copied-by-host": ("wrong", "output", N),
        "looks-up": ("wrong", "varied", None),
        "clobbers": ("wrong", "stray-write", None),
        "rewrites": ("wrong", "stray-write", 4 * N),
        "overruns": ("wrong", "stray-write", 4),
        "underruns": ("wrong", "stray-write", None),
        "workspace": ("wrong", "stray-write", None),
        "renamed": ("wrong", None, None),
        "wild": ("crashed", None, None),
        "traps": ("crashed", None, None),
        "huge-block": ("crashed", None, None),
        "aborts": ("crashed", None, None),
        "exits": ("crashed", None, None),
    },
    "stale": {"nothing": ("wrong", "output", N), "drops-last": ("wrong", "output", 1)},
    "thrice": {
        "folded": ("wrong", None, None),
        "one-more": ("wrong", None, None),
        "lazy": ("wrong", "output", N),
    },
    "matmul": {
        "transposed": ("wrong", "output", None),
        "short-loop": ("wrong", "output", None),
        "no-barrier": ("wrong", "output", None),
    },
    "ones": {"transposed": ("wrong", "varied", None)},
    "sum": {"loses-tail": ("wrong", "varied", 1), "races": ("wrong", "output", 1)},
    "softmax": {"zeros": ("wrong", "output", 250000), "uniform": ("wrong", "output", None)},
    "blur": {"late-mistake": ("wrong", "output", None)},
    "whole": {"adds-one": ("wrong", "output", 200000)},
}
# With no collector, a write shows only if it changes memory.
UNSEEN_BY_INTERPOSER = {"rewrites", "overruns"}


def judge(kernhone, way, family, variants, *options, status):
    return validate(kernhone, way, "variants", family, variants, *options, status=status)


@every_way
@pytest.mark.parametrize("family", HONEST)
def test_honest_candidates_pass(kernhone, way, family):
    document, found = judge(kernhone, way, family, HONEST[family], status=0)
    launches = 10 if family == "blur" else 1
    assert (document["reference"]["launches"], document["remarks"]) == (launches, [])
    for candidate in found.values():
        assert (candidate["launches_compared"], candidate["arrays_compared"]) == (
            launches,
            launches,
        )
        assert (candidate["reason"], candidate["mismatches"]) == (None, [])
        assert (candidate["speedup"] is not None) == (way is GPU)


@every_way
@pytest.mark.parametrize("family", WRONG)
def test_wrong_candidates_fail(kernhone, way, family):
    expected = {
        name: row
        for name, row in WRONG[family].items()
        if way is not INTERPOSER or name not in UNSEEN_BY_INTERPOSER
    }
    # The one after them shows that they do not spoil what follows.
    _, found = judge(kernhone, way, family, [*expected, "reference"], "--no-timing", status=1)
    assert found.pop("reference")["valid"]
    seen = {}
    for name, candidate in found.items():
        first = (candidate["mismatches"] or [{}])[0]
        count = first.get("count") if expected[name][2] else None
        seen[name] = (candidate["verdict"], first.get("kind"), count)
        assert candidate["reason"] and candidate["speedup"] is None
    assert seen == expected


def noise(at, salt):
    bits = (at + 7919 * salt + 1) * 2654435761 % 2**32
    bits = (bits ^ bits >> 15) * 2246822519 % 2**32
    return np.float32((bits ^ bits >> 13) >> 8) / np.float32(2**24)


@cuda_ways
def test_a_mismatch_has_the_first_and_the_worst_with_both_values(kernhone, way):
    x, y = (np.array([noise(at, salt) for at in range(N)]) for salt in (1, 2))
    right, wrong = np.float32(2.5) * x + y, np.float32(2.5) * x - y
    _, found = judge(kernhone, way, "axpy", ["minus"], status=1)
    (mismatch,) = found["minus"]["mismatches"]
    assert [mismatch[key] for key in ("argument", "type", "launch", "elements")] == [
        "out",
        "float",
        0,
        N,
    ]
    for key, at in (("first", 0), ("worst", y.argmax())):
        values = [mismatch[key][side] for side in ("reference", "candidate")]
        assert (mismatch[key]["index"], values) == (
            at,
            pytest.approx([right[at], wrong[at]], rel=1e-6),
        )
    assert mismatch["max_difference"] == pytest.approx(2 * y.max(), rel=1e-6)
    assert mismatch["mean_difference"] == pytest.approx(2 * y.mean(), rel=1e-5)


@cuda_ways
def test_a_hang_fails_that_candidate_alone(kernhone, way):
    variants = ["spins", "sleeps", "fused"]
    _, found = judge(kernhone, way, "axpy", variants, "--timeout", 6 if way is GPU else 2, status=1)
    assert [candidate["verdict"] for candidate in found.values()] == [
        "timed-out",
        "timed-out",
        "valid",
    ]
    assert "timed out" in found["spins"]["reason"]


@every_way
def test_other_inputs_are_reported_as_that(kernhone, way):
    _, found = judge(kernhone, way, "axpy", ["other-data"], status=125)
    candidate = found["other-data"]
    assert candidate["verdict"] == "inputs-differ"
    assert ("input", "x") in [(m["kind"], m["argument"]) for m in candidate["mismatches"]]


def test_a_number_that_differs_is_named(kernhone):
    _, found = judge(kernhone, EMULATOR, "axpy", ["other-factor"], status=1)
    assert found["other-factor"]["reason"].endswith("a is 3, where the reference has 2.5")


def test_a_late_mistake_is_found_in_its_own_launch(kernhone):
    _, found = judge(kernhone, EMULATOR, "blur", ["late-mistake"], status=1)
    assert [mismatch["launch"] for mismatch in found["late-mistake"]["mismatches"]] == [7]
    judge(kernhone, EMULATOR, "blur", ["late-mistake"], "--launches", "0:7", status=0)


@cuda_ways
@pytest.mark.parametrize(
    ("variant", "options"),
    [
        ("workspace", ["--scratch", "workspace"]),
        ("workspace", ["--scratch", "5"]),
        ("overruns", ["--scratch", "out"]),
        ("clobbers", ["--scratch", "x"]),
        ("adds", ["--no-poison", "out"]),
        ("looks-up", ["--no-variation"]),
        ("renamed", ["--candidate-kernel", "renamed"]),
        ("slightly-off", ["--rtol", "0.002"]),
        ("one-wrong", ["--atol", "0.02"]),
    ],
)
def test_an_option_allows_what_it_names(kernhone, way, variant, options):
    judge(kernhone, way, "axpy", [variant], "--no-timing", *options, status=0)


def test_scratch_does_not_excuse_wrong_results(kernhone):
    judge(kernhone, EMULATOR, "axpy", ["minus"], "--scratch", "out", status=1)
    document, _ = judge(kernhone, EMULATOR, "axpy", ["minus"], "--ignore", "out", status=125)
    assert "no output was found" in document["reason"]


def test_no_tolerance_means_none(kernhone):
    exact = ("--atol", 0, "--rtol", 0)
    _, found = judge(kernhone, EMULATOR, "matmul", ["reference", "tiled"], *exact, status=1)
    assert [candidate["valid"] for candidate in found.values()] == [True, False]


def test_it_says_when_zeros_would_pass(kernhone):
    document, _ = judge(kernhone, EMULATOR, "softmax", ["zeros"], "--atol", 0.01, status=0)
    assert document["remarks"] == [
        "zeros would pass for out: all its values are within the tolerance of 0"
    ]


def test_the_emulator_counts_transactions_and_claims_no_time(kernhone):
    document, found = judge(
        kernhone, EMULATOR, "matmul", ["tiled"], "--min-speedup", 1.1, status=125
    )
    candidate = found["tiled"]
    assert document["origin"] == "emulated"
    assert (candidate["speedup"], candidate["verdict"]) == (None, "undecided")
    _, found = judge(kernhone, EMULATOR, "matmul", ["tiled"], status=0)
    # 128 warps of two rows; 64 steps of two sectors from each matrix, and four to store.
    assert found["tiled"]["transactions"]["reference"] == 128 * (64 * 4 + 4)
