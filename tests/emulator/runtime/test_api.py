"""The runtime's API, checked from inside by the programs in api/."""

import re
from pathlib import Path

import pytest

from programs import CC, VENDORS, run, save

SOURCES = {path.name: path.read_text() for path in (Path(__file__).parent / "api").iterdir()}
CASES = sorted(re.findall(r"^CASE\((\w+)\)", "".join(SOURCES.values()), re.MULTILINE))
UNITS = [name for name in SOURCES if name.endswith(".cu")]

# What the emulator says on stderr; the other cases must say nothing.
REPORTS = {
    "fault_on_address": "store_at",
    "fault_on_alignment": "store_at",
    "fault_on_trap": "trap",
    "invalid_launches": "invalid launch of append(int*, int): it asks for 1048576 bytes",
    "shared_memory": "",
}


@pytest.fixture(scope="module", params=VENDORS)
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    save(folder, SOURCES, request.param)
    run(folder, *CC, "-w", *UNITS, "-o", "api")
    return folder / "api"


@pytest.mark.parametrize("case", CASES)
def test_the_emulator_behaves_so(program, case):
    said = run(program.parent, program, case).stderr
    assert REPORTS[case] in said if case in REPORTS else said == ""


def test_a_fault_under_kernhone_is_its_message_and_status(kernhone, program):
    line = SOURCES["kernels.cu"].splitlines().index("    *(volatile int *)bytes = 1;") + 1
    said = kernhone("memory", "--", program, "fault_on_address", status=125).stderr
    assert said.count(f"kernels.cu:{line}") == 1


@pytest.mark.gpu
@pytest.mark.counters
def test_a_gpu_behaves_so_too(tmp_path):
    save(tmp_path, SOURCES)
    run(tmp_path, "nvcc", "-arch=sm_90", *UNITS, "-o", "api")
    assert run(tmp_path, "./api").stdout.count("passed") == len(CASES)
