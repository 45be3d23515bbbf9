"""Listings of AMD's code objects and bundles, and of the IR that the emulator ran."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PREFIX, check_schema
from programs import spelt_for

CLANG = shutil.which("clang-22") or "clang"
PRINT = PREFIX / "tests/listing/print_listing"
KERNELS = """\
extern "C" __attribute__((global)) void first(float *out) { *out = 1; }
extern "C" __attribute__((global)) void count_down(volatile int *out, int n) {
#pragma nounroll
    while (n--)
        out[__builtin_amdgcn_workitem_id_x()] = n;
}
"""


def build(folder, *flags):
    (folder / "k.hip").write_text(KERNELS)
    command = [CLANG, "-O2", "-nogpulib", "-nogpuinc", "--cuda-device-only", "k.hip", "-o", "k.out"]
    subprocess.run([*command, *flags], cwd=folder, check=True)
    return folder / "k.out"


def listing(path, arch, symbol="count_down"):
    done = subprocess.run([PRINT, path, arch, symbol], capture_output=True, text=True)
    return done.stderr or [line.split("\t") for line in done.stdout.splitlines()]


@pytest.mark.parametrize("form", ["--no-gpu-bundle-output", "--offload-arch=gfx1100", "compressed"])
def test_a_kernel_is_listed_as_the_compiler_wrote_it(tmp_path, form):
    flags = ["--offload-arch=gfx942:xnack-", "-gline-tables-only"]
    assembly = build(tmp_path, *flags, "-S").read_text()
    body = assembly[assembly.index("count_down:") :].split("s_endpgm")[0]
    mnemonics = [*re.findall(r"^\t([a-z]\w+)", body, re.MULTILINE), "s_endpgm"]
    more = ["--offload-arch=gfx90a", "--offload-compress"] if form == "compressed" else [form]
    rows = listing(build(tmp_path, *flags, *more), "gfx942")
    assert [text.split()[0] for *_, text in rows] == mnemonics
    assert rows[0][0] == "0"
    assert [line for _, _, line, text in rows if "store" in text] == ["5"]
    labels = {label for _, label, *_ in rows if label}
    assert labels == {text.split()[1] for *_, text in rows if "branch" in text} != set()


def test_what_cannot_be_listed_is_explained(tmp_path):
    path = build(tmp_path, "--offload-arch=gfx1100")
    assert listing(path, "gfx110") == "its bundle has no code for gfx110\n"
    assert listing(path, "gfx1100", "absent") == "a kernel is not in its module\n"
    assert {line for _, _, line, _ in listing(path, "gfx1100")} == {"0"}


PROGRAM = """\
#include <cuda_runtime.h>
template <class T> __global__ void scale(T *data, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        data[i] *= 3;
}
int main() {
    float *data;
    if (cudaMalloc(&data, 4096)) return 1;
    scale<<<2, 64>>>(data, 1000);
    return cudaDeviceSynchronize();
}
"""


@pytest.mark.parametrize(
    ("vendor", "name", "store"), [("cuda", "p.cu", "STG"), ("hip", "p.hip", "global_store_dword")]
)
def test_the_emulators_ir_is_compiled_for_its_chip(kernhone, tmp_path, vendor, name, store):
    (tmp_path / name).write_text(spelt_for(vendor, PROGRAM))
    report = kernhone.json("source", "--device", "emulator", name)
    check_schema(report)
    (kernel,) = report["kernels"]
    instructions = kernel["instructions"]
    assert {each["line"] for each in instructions if store in each["text"]} == {4}
    assert {Path(each["file"]).name for each in instructions if each["file"]} == {name}
    assert not [each for each in instructions if "s_swappc" in each["text"]]
