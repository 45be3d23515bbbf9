"""capture and replay, the capture file, and the commands' errors and formats."""

import csv
import fcntl
import io
import os
import random
import shutil
import signal
import struct
import time
from pathlib import Path

import numpy as np
import pytest

from harness import check_schema
from validation import EMULATOR, FOLDER, GPU, cuda_ways, every_way

SAMPLE = FOLDER / "samples/scale-version-1.capture"
PROGRAM = """
#include "common.cuh"
#include "factor.h"
#include <unistd.h>
__device__ float bias;
__global__ void scale(float *in, float *out, int count) {
    if (AT < count) out[AT] = FACTOR * in[AT] + OFFSET + bias;
}
int main(int count, char **) {
    float *in = array_of<float>(1000, [](int at) { return at; }), *out = zeros<float>(1000), *where;
    (void)GPU(GetSymbolAddress)((void **)&where, bias);
    for (int launch = 0; launch < 3; launch++) {
        fill(where, 1, [=](int) { return launch; });
        scale<<<8, 128>>>(in, out, 1000);
    }
    puts("launched");
    fflush(stdout);
    if (count > 1) pause();
}
"""
FLAGS = ("-I", FOLDER, "-DOFFSET=0.5f")


def write_program(kernhone, way):
    (kernhone.folder / "factor.h").write_text("#define FACTOR 3\n")
    source = kernhone.folder / f"my program.{way.ending}"
    source.write_text(PROGRAM)
    return source


def capture(kernhone, way, *options):
    source = write_program(kernhone, way)
    report = kernhone.json("capture", "--kernel", "scale", *way.options, *FLAGS, *options, source)
    check_schema(report)
    return report


def replay(kernhone, *arguments, status=0):
    report = kernhone.json("replay", *arguments, status=status)
    check_schema(report)
    return report


@every_way
def test_a_launch_is_edited_and_checked_far_from_its_program(kernhone, way):
    report = capture(kernhone, way, "--launches", 2)
    (launch,) = report["launches"]
    assert (report["file"], launch["launch"], launch["grid"]) == ("scale.capture", 2, [8, 1, 1])
    assert [(p["name"], p["type"]) for p in launch["parameters"]] == [
        ("in", "float*"),
        ("out", "float*"),
        ("count", "int32"),
    ]
    assert {a["name"]: a["written_bytes"] for a in launch["arrays"]} == {
        "in": 0,
        "out": 4000,
        "bias": 0,
    }
    assert replay(kernhone, "scale.capture")["valid"]

    (kernhone.folder / "elsewhere").mkdir()
    edits = {
        "same": ("FACTOR * in[AT]", "in[AT] + 2 * in[AT]"),
        "wrong": ("+ bias", ""),
        "unbuilt": ("+ bias", "+ bais"),
        "longer": ("int count) {\n    if", "long long count) {\n    if"),
    }
    if way.ending == "cu":
        edits["const"] = ("scale(float *in", "scale(const float *__restrict__ in")
    files = [kernhone.folder / f"elsewhere/{name}.{way.ending}" for name in edits]
    for file, edit in zip(files, edits.values(), strict=True):
        file.write_text(PROGRAM.replace(*edit))
    found = dict(
        zip(edits, replay(kernhone, "scale.capture", *files, status=1)["candidates"], strict=True)
    )
    assert [c["verdict"] for c in found.values()][:4] == ["valid", "wrong", "unbuilt", "crashed"]
    assert found.get("const", found["same"])["valid"]
    first = found["wrong"]["mismatches"][0]["first"]
    assert (first["reference"], first["candidate"]) == (2.5, 0.5)
    assert "bais" in found["unbuilt"]["reason"]


@cuda_ways
def test_a_replay_may_change_the_shape(kernhone, way):
    capture(kernhone, way)
    assert replay(kernhone, "scale.capture", "--grid", 4, "--block", "256,1")["valid"]
    (candidate,) = replay(kernhone, "scale.capture", "--grid", 7, status=1)["candidates"]
    assert candidate["mismatches"][0]["unwritten"] == 1000 - 7 * 128


@cuda_ways
def test_captures_are_sides_and_give_their_arrays(kernhone, way):
    report = capture(kernhone, way, "--launches", "all", "--save", "all", "--arrays", "out/put")
    for number, launch in enumerate(report["launches"]):
        (file,) = [array["file"] for array in launch["arrays"] if array["file"]]
        assert np.load(kernhone.folder / file).tolist() == [
            3 * at + 0.5 + number for at in range(1000)
        ]
    capture(kernhone, way, "--launches", "all", "--save", "other", "-DOFFSET=1", "--cflags=-w")
    sides = ("--reference", "all", "--candidate", "all", "--candidate", "other")
    same, other = kernhone.json("validate", *sides, "--launches", "1:3", status=1)["candidates"]
    assert (same["launches_compared"], other["mismatches"][0]["launch"]) == (2, 1)


@pytest.mark.gpu
def test_min_speedup_is_a_gate(kernhone):
    capture(kernhone, GPU)
    (candidate,) = replay(kernhone, "scale.capture", "--min-speedup", 1000, status=1)["candidates"]
    assert (candidate["verdict"], candidate["speedup"]["rounds"]) == ("too-slow", 100)
    replay(kernhone, "scale.capture", "--min-speedup", 0.001)


def test_the_first_version_of_the_file_still_replays(kernhone):
    report = replay(kernhone, SAMPLE)
    assert (report["reference"]["kernel"], report["arch"]) == (
        "scale(float*, float*, int)",
        "sm_90",
    )
    assert [(a["name"], a["type"], a["elements"]) for a in report["arrays"]] == [
        ("out", "float", 1000)
    ]


def test_a_damaged_file_is_refused_or_unharmed(kernhone):
    whole, path = SAMPLE.read_bytes(), kernhone.folder / "damaged.capture"
    generator = random.Random(6)
    for length in [
        0,
        7,
        16,
        len(whole) - 24,
        len(whole) - 1,
        *generator.sample(range(17, len(whole)), 10),
    ]:
        path.write_bytes(whole[:length])
        message = kernhone("replay", path, status=125).stderr
        assert ("is not a capture" if length < 16 else "is cut short") in message
    for at in generator.sample(range(16, len(whole) - 24), 40):
        path.write_bytes(
            whole[:at] + bytes([whole[at] ^ 1 << generator.randrange(8)]) + whole[at + 1 :]
        )
        done = kernhone("replay", path, status=None)
        # A compressed stream has a few bits that nothing depends on.
        assert done.returncode == 0 or (
            done.returncode == 125 and "damaged.capture is" in done.stderr
        )
    path.write_bytes(whole[:8] + struct.pack("<Q", 2) + whole[16:])
    assert "needs a newer Kernhone" in kernhone("replay", path, status=125).stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_capture_leaves_the_old_file_and_nothing_else(kernhone, cache_home, how):
    source = write_program(kernhone, EMULATOR)
    shutil.copy(SAMPLE, kernhone.folder / "scale.capture")
    before = sorted(kernhone.folder.iterdir())
    spools = cache_home / "kernhone/captures"
    with kernhone.start("capture", *EMULATOR.options, *FLAGS, source, "--", "waits") as process:
        while not any(file.stat().st_size > 4000 for file in spools.glob("*/*.capture")):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, how)
        assert process.wait() == -how
    assert sorted(kernhone.folder.iterdir()) == before
    assert (kernhone.folder / "scale.capture").read_bytes() == SAMPLE.read_bytes()
    for spool in spools.iterdir():
        os.utime(spool, (0, 0))
    replay(kernhone, SAMPLE)
    assert not list(spools.iterdir())


def test_what_was_launched_before_the_timeout_is_kept(kernhone):
    source = write_program(kernhone, EMULATOR)
    kernhone(
        "capture", *EMULATOR.options, *FLAGS, "--timeout", 2, source, "--", "waits", status=124
    )
    assert replay(kernhone, "scale.capture")["valid"]


def test_work_waits_while_another_kernhone_times(kernhone):
    lock = kernhone.folder / "lock"
    kernhone.environment["KERNHONE_GPU_LOCK"] = str(lock)
    with lock.open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        with kernhone.start("replay", SAMPLE) as process:
            waiter = f":{lock.stat().st_ino} "
            while not any("->" in line and waiter in line for line in open_locks()):
                assert process.poll() is None
                time.sleep(0.01)
            fcntl.lockf(file, fcntl.LOCK_UN)
            assert process.wait() == 0


def open_locks():
    return Path("/proc/locks").read_text().splitlines()


def test_each_format_keeps_a_name_as_text(kernhone):
    name = "=cmd|<b>\x1b[31m.cubin"
    arguments = ("replay", SAMPLE, name, "--format")
    (row,) = csv.DictReader(io.StringIO(kernhone(*arguments, "csv", status=1).stdout))
    assert (row["candidate"][:5], row["verdict"], row["speedup"]) == ("'=cmd", "unbuilt", "")
    page = kernhone(*arguments, "html", status=1).stdout
    assert "&#60;b&#62;" in page and "<b>\x1b" not in page
    text = kernhone(*arguments, "text", status=1).stdout
    assert text.startswith("The candidate is not valid (emulated as sm_90).") and "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["validate"], "give both sides"),
        (["validate", "--reference", "a.cu", "--candidate", "b.cu"], "--kernel REGEX"),
        (["validate", "--reference", "./a", "10", "--candidate", "./b"], "goes in quotes"),
        (["validate", "--reference", "a.py:f", "--candidate", "b.py:f"], "need --inputs"),
        (
            ["validate", "--reference", "a.py:f", "--candidate", "b.cu"],
            "must be FILE.py:FUNCTION too",
        ),
        (["validate", "--reference", SAMPLE, "--candidate", "'open"], "never closed"),
        (
            ["validate", "--reference", SAMPLE, "--candidate", SAMPLE, "--output", SAMPLE],
            "which is an input",
        ),
        (["replay"], "give a capture"),
        (["replay", SAMPLE, "--arg", "out"], "ARG=TYPE"),
        (["replay", SAMPLE, "--arg", "out=real"], "the types are"),
        (["replay", SAMPLE, "--arg", "result=float"], "Its arrays are in, out, bias"),
        (["replay", SAMPLE, "--grid", "4,0"], "up to three numbers"),
        (["replay", SAMPLE, "--grid", "1,1,1,1"], "up to three numbers"),
        (["replay", SAMPLE, "--atol", "-1"], "--atol"),
        (["replay", SAMPLE, "--candidate-kernel", "("], "^"),
        (["replay", SAMPLE, "--min-speedup", "2", "--no-timing"], "does not go with"),
    ],
)
def test_wrong_usage_is_named(kernhone, arguments, words):
    done = kernhone(*arguments, status=2)
    assert (words in done.stderr, done.stdout) == (True, "")
