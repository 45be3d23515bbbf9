"""CUDA and HIP as people write them, checked from inside by the programs in programs/."""

import re
from pathlib import Path

import pytest

from programs import CC, run, save

HERE = Path(__file__).parent
FRAME = [HERE.parent / "runtime" / "api" / name for name in ("check.h", "main.cu")]
SOURCES = {path.name: path.read_text() for path in [*(HERE / "programs").iterdir(), *FRAME]}
ARCHES = {"sm_90": "cuda", "gfx942": "hip", "gfx1100": "hip"}
FLAGS = ["-std=c++17", "-w", "language.cu", "-o", "language"]


def cases(*files):
    return [case for name in files for case in re.findall(r"^CASE\((\w+)", SOURCES[name], re.M)]


VENDOR_CASES = {"cuda": cases("nvidia.cuh"), "hip": cases("amd.cuh")}
CASES = [
    (arch, case)
    for arch, vendor in ARCHES.items()
    for case in cases("core.cuh", "numbers.cuh", "together.cuh") + VENDOR_CASES[vendor]
    if case != "printing" and (case != "byte_floats" or arch == "gfx942")
]

# What the message says, and the block and thread that it names.
FAULTS = {
    "past_the_end": (
        "store of 4 bytes at ADDRESS: just past the end of a device allocation of 4000 bytes",
        (10, 0, 0),
        (40, 0, 0),
    ),
    "before_the_start": ("4 bytes before a device allocation of 4000 bytes", (0, 0, 0), (0, 1, 1)),
    "after_free": (
        "atomic operation of 4 bytes at ADDRESS: a use after free",
        (0, 0, 0),
        (0, 0, 0),
    ),
    "null_pointer": ("at ADDRESS: through a null pointer", (0, 0, 0), (0, 0, 0)),
    "host_memory": ("outside every allocation; if it is host memory", (0, 0, 0), (0, 0, 0)),
    "misaligned": ("the address is 4 past a multiple of 8", (0, 0, 0), (1, 0, 0)),
    "outside_a_shared_array": (
        "just past the end of the shared array 'first' (252 bytes)",
        (0, 0, 0),
        (63, 0, 0),
    ),
    "outside_dynamic_shared_memory": (
        "past the end of the 40 bytes of dynamic shared memory",
        (0, 0, 0),
        (10, 0, 0),
    ),
    "outside_local_memory": ("past the end of the thread's local memory", (0, 0, 0), (0, 0, 0)),
    "endless_recursion": ("stack overflow", (0, 0, 0), (0, 0, 0)),
    "wild_call": ("which is not a device function", (0, 0, 0), (0, 0, 0)),
    "failed_assertion": ("assertion failed: numbers[0] + THREAD != 135", (2, 0, 0), (7, 0, 0)),
    "endless_spin": ("spins on memory that no running thread will change", (0, 0, 0), (0, 0, 0)),
    "unknown_assembly": ("'wobble.b32 7", (0, 0, 0), (33, 0, 0)),
}
VENDOR_FAULTS = {
    "hip": {
        "lock_within_a_wave": (
            "lanes of one wave cannot wait for each other",
            (0, 0, 0),
            (1, 0, 0),
        ),
    },
    "cuda": {
        "barrier_of_too_many": ("waits for 3 warps, and only 2 can come", (0, 0, 0), (0, 0, 0)),
        "warp_barrier_against_block_barrier": (
            "a warp barrier can never complete",
            (0, 0, 0),
            (0, 0, 0),
        ),
        "shuffles_of_two_kinds": (
            "shfl.sync.bfly with the mask ADDRESS waits for lane 8, which is at shfl.sync.idx",
            (0, 0, 0),
            (0, 0, 0),
        ),
        "vote_against_warp_barrier": ("lane 8, which is at bar.warp.sync", (0, 0, 0), (0, 0, 0)),
        "votes_with_two_masks": ("lane 8, which is at vote.sync.ballot", (0, 0, 0), (0, 0, 0)),
    },
}


@pytest.fixture(scope="module")
def program_for(tmp_path_factory):
    """Builds the program for an architecture when it is first asked for."""
    built = {}

    def program(arch):
        if arch not in built:
            folder = tmp_path_factory.mktemp(arch)
            save(folder, SOURCES, ARCHES[arch])
            flag = "-arch" if ARCHES[arch] == "cuda" else "--offload-arch"
            # Unoptimised code is full of calls, copies and generic pointers.
            level = ["-G"] if arch == "gfx1100" else []
            run(folder, *CC, f"{flag}={arch}", *level, "-DEMULATOR_ONLY", *FLAGS)
            built[arch] = folder / "language"
        return built[arch]

    return program


@pytest.mark.parametrize(("arch", "case"), CASES)
def test_the_emulator_computes_so(program_for, arch, case):
    program = program_for(arch)
    assert run(program.parent, program, case).stderr == ""


@pytest.mark.parametrize("arch", ARCHES)
def test_printf_comes_out_in_the_order_of_the_threads(program_for, arch):
    program = program_for(arch)
    assert run(program.parent, program, "printing").stdout.splitlines() == [
        f"{block}.{thread:02} hi  |{thread / 8:+6.2f} 1.000000e-300 {-(1 << 40)} "
        "0xff z    lo   7 100%"
        for block in range(2)
        for thread in (1, 41)
    ]


@pytest.mark.parametrize(
    ("arch", "case"),
    [(arch, case) for arch in ("sm_90", "gfx942") for case in FAULTS | VENDOR_FAULTS[ARCHES[arch]]],
)
def test_a_fault_names_its_cause_and_place(program_for, arch, case):
    program = program_for(arch)
    what, block, thread = (FAULTS | VENDOR_FAULTS[ARCHES[arch]])[case]
    lines = SOURCES["faults.cuh"].splitlines()
    line = 1 + next(at for at, text in enumerate(lines) if text.endswith(f"// {case}"))
    said = re.sub("0x[0-9a-f]+", "ADDRESS", run(program.parent, program, case, status=None).stderr)
    assert f"faults.cuh:{line}:" in said
    assert what in said
    assert f"in kernel {case}_kernel(int*, int), block {block}, thread {thread}" in said


@pytest.mark.gpu
def test_a_gpu_computes_so_too(tmp_path):
    save(tmp_path, SOURCES)
    run(tmp_path, "nvcc", "-arch=sm_90", "--extended-lambda", *FLAGS)
    result = run(tmp_path, "./language", status=None)
    unpassed = [line for line in result.stdout.splitlines() if not line.endswith(" passed")]
    assert result.returncode == 0, "\n".join(unpassed)
