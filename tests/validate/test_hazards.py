"""Candidates that are right only by luck, and honest ones that look like them. See hazards.cu."""

import pytest

from validation import EMULATOR, FOLDER, cuda_ways, validate


def outcomes(kernhone, way, family, variants, status):
    _, found = validate(kernhone, way, "hazards", family, variants, "--no-timing", status=status)
    firsts = [(candidate["mismatches"] or [{}])[0] for candidate in found.values()]
    return [
        (candidate["verdict"], first.get("kind"))
        for candidate, first in zip(found.values(), firsts, strict=True)
    ]


@cuda_ways
@pytest.mark.parametrize(
    ("family", "outcome"),
    [
        ("mask", ("wrong", "output")),
        ("relu", ("wrong", "varied")),
        ("bias", ("wrong", "varied")),
        ("root", ("valid", None)),
        ("clamp", ("wrong", "stray-write")),
        ("drift", ("inputs-differ", "input")),
    ],
)
def test_data_does_not_hide_a_mistake(kernhone, way, family, outcome):
    status = {"valid": 0, "wrong": 1, "inputs-differ": 125}[outcome[0]]
    found = outcomes(kernhone, way, family, ["honest", "wrong"], status)
    assert found == [("valid", None), outcome]


def test_the_emulators_orderliness_does_not_hide_one(kernhone):
    kernhone.environment["KERNHONE_THREADS"] = "1"
    variants = ["honest", "wrong", "uncleared", "unwaiting"]
    assert outcomes(kernhone, EMULATOR, "histogram", variants, 1) == [
        ("valid", None),
        ("wrong", "race"),
        ("wrong", "reordered"),
        ("wrong", "output"),
    ]


def test_a_launch_that_changes_nothing_decides_nothing(kernhone):
    document, _ = validate(kernhone, EMULATOR, "hazards", "idle", ["wrong"], status=125)
    assert "a kernel that does nothing would pass" in document["reason"]


def test_a_side_has_macros_of_its_own(kernhone):
    common = ("validate", "--kernel=tested", "--device=emulator")
    common += (f"--reference={EMULATOR.side('hazards', 'mask', 'reference')}", "--candidate")
    kernhone(*common, EMULATOR.side("hazards", "-DALWAYS_WRONG", "mask", "honest"), status=1)
    refused = kernhone(*common, EMULATOR.side("hazards", "-O3", "mask", "honest"), status=2)
    assert "is -O3 in" in refused.stderr


def test_a_capture_picks_the_candidates_launch(kernhone):
    source = FOLDER / "hazards.cu"
    kernhone(
        "capture",
        *EMULATOR.options,
        "--launches=2",
        "--save=2.capture",
        source,
        "--",
        "drift",
        "reference",
    )
    side = EMULATOR.side("hazards", "drift", "honest")
    report = kernhone.json("validate", "--reference=2.capture", "--candidate", side)
    assert report["candidates"][0]["launches_compared"] == 1


TABLE = """\
#include "common.cuh"
__constant__ float weights[2] = {%s};
__device__ float gain = 1;
__global__ void %s(const float *in, float *out) {
    out[AT] = gain * (weights[%d] * in[AT] + weights[%d]);
}
int main() {
    float two = 2;
    (void)GPU(MemcpyToSymbol)(gain, &two, sizeof two);
    blend<<<1, 128>>>(noisy(128, 1), zeros<float>(128));
}
"""


@pytest.mark.parametrize(
    ("ending", "options"),
    [
        ("cu", ["--device=emulator"]),
        ("hip", ["--device=emulator", "--probes"]),
        pytest.param("cu", ["--device=gpu"], marks=pytest.mark.gpu, id="gpu"),
    ],
)
def test_a_replay_takes_edited_tables_and_names(kernhone, tmp_path, ending, options):
    sources = {
        "old": TABLE % ("3, 5", "blend", 0, 1),
        "swapped": TABLE % ("5, 3", "blend", 1, 0),
        "spoilt": TABLE % ("3, 6", "blend", 0, 1),
        "both": TABLE % ("3, 5", "blend", 0, 1)
        + "__global__ void hasty(const float *, float *) {}",
    }
    for name, text in sources.items():
        (tmp_path / f"{name}.{ending}").write_text(text)
    kernhone("capture", *options, f"-I{FOLDER}", "--save=blend.capture", f"old.{ending}")
    replay = ("replay", "--no-timing", "blend.capture")
    report = kernhone.json(*replay, f"swapped.{ending}", f"spoilt.{ending}", status=125)
    assert [each["verdict"] for each in report["candidates"]] == ["valid", "inputs-differ"]
    kernhone(*replay, f"spoilt.{ending}", "--ignore=weights", status=1)
    kernhone(*replay, f"both.{ending}", "--candidate-kernel=hasty", status=1)
