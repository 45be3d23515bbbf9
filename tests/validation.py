"""What the tests of validate, capture and replay share."""

import shlex
from typing import NamedTuple

import pytest

from harness import ROOT, check_schema

FOLDER = ROOT / "tests/validate"


class Way(NamedTuple):
    """A way to run the programs."""

    ending: str
    options: tuple

    def side(self, program, *words):
        return shlex.join([str(FOLDER / f"{program}.{self.ending}"), *words])


EMULATOR = Way("cu", ("--device", "emulator"))
EMULATED_HIP = Way("hip", ("--device", "emulator"))
# As on an AMD GPU: in front of HIP's runtime, and with no collector for the footprint.
INTERPOSER = Way("hip", ("--device", "emulator", "--probes"))
GPU = Way("cu", ("--device", "gpu"))

every_way = pytest.mark.parametrize(
    "way",
    [
        pytest.param(EMULATOR, id="emulator"),
        pytest.param(EMULATED_HIP, id="emulated-hip"),
        pytest.param(INTERPOSER, id="interposer"),
        pytest.param(GPU, id="gpu", marks=pytest.mark.gpu),
    ],
)
cuda_ways = pytest.mark.parametrize(
    "way",
    [pytest.param(EMULATOR, id="emulator"), pytest.param(GPU, id="gpu", marks=pytest.mark.gpu)],
)


def validate(kernhone, way, program, family, variants, *options, status):
    """Gives the document, and its candidates by variant."""
    sides = [("--candidate", way.side(program, family, variant)) for variant in variants]
    document = kernhone.json(
        "validate",
        *("--kernel", "tested", *way.options, *options),
        *("--reference", way.side(program, family, "reference")),
        *(word for side in sides for word in side),
        status=status,
    )
    check_schema(document)
    assert document["valid"] == (status == 0)
    return document, dict(
        zip(variants, document["candidates"], strict=bool(document["candidates"]))
    )
