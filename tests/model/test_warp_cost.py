import csv
from pathlib import Path

import pytest

from harness import ROOT

HERE = Path(__file__).parent


def test_the_devices_sum_equals_the_hosts(kernhone, device):
    model = ROOT / "src" / "model"
    sources = [HERE / "warp_cost.cu", model / "cost.c", model / "arch.c"]
    options = ["--device", device, "-I", ROOT / "src", "--kernel", "none", "--output", "/dev/null"]
    assert kernhone("memory", *options, *sources).stdout == "20000 agree\n"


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
