import csv
from pathlib import Path

import pytest

from harness import ROOT
from programs import run

HERE = Path(__file__).parent
MODEL = [ROOT / "src" / "model" / name for name in ("cost.c", "arch.c")]


def test_the_devices_sum_equals_the_hosts(kernhone, device):
    sources = [HERE / "warp_cost.cu", *MODEL]
    options = ["--device", device, "-I", ROOT / "src", "--kernel", "none", "--output", "/dev/null"]
    assert kernhone("memory", *options, *sources, "--", "sm_90", 20000).stdout == "20000 agree\n"


@pytest.mark.parametrize("chips", [["gfx906", "gfx942", "gfx950"], ["gfx1100", "gfx1201"]])
def test_amds_sum_equals_the_hosts(kernhone, chips):
    flags = [f"--offload-arch={chips[0]}", "-w", "-I", ROOT / "src"]
    source = kernhone.folder / "warp_cost.hip"
    source.write_text("#include <hip/hip_runtime.h>\n" + (HERE / "warp_cost.cu").read_text())
    kernhone("cc", "-fkernhone=emulator", *flags, source, *MODEL, "-o", "sums")
    for chip in chips:
        assert run(kernhone.folder, "./sums", chip, 4000).stdout == "4000 agree\n"


@pytest.mark.gpu
def test_the_collector_counts_what_the_chips_counters_did(kernhone):
    readings = HERE / "chip_readings.csv"
    report = kernhone.json("memory", "--per-launch", HERE / "one_request.cu", "--", readings)
    counted = [
        site["transactions"]
        for launch in report["kernels"]
        for site in launch["sites"]
        if site["space"] != "global"
    ]
    with readings.open() as file:
        assert counted == [int(row["transactions"]) for row in csv.DictReader(file)]
