"""The probes' collector in front of CUDA, under programs' awkward habits."""

import pytest

import zoo

HABITS = zoo.KERNELS / "habits.cu"


@pytest.mark.parametrize("habit", ["strides", "threads", "waited-threads", "many", "reset", "fork"])
def test_probes_count_each_launch_as_the_other_collectors_do(kernhone, device, habit):
    def totals(*options):
        report = kernhone.json("memory", "--device", device, *options, HABITS, "--", habit, 20)
        assert (report["partial"], report["unprobed"]) == (False, [])
        keys = ("name", "launches", "requests", "transactions", "ideal_transactions")
        return [[kernel[key] for key in keys] for kernel in report["kernels"]]

    assert totals("--probes") == totals()
