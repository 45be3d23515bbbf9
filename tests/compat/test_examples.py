"""The examples of IntelliKit's and ml-llvm-project's own READMEs, read from the shared folder."""

import math
import re
import shlex
import shutil
import sys

import pytest

import programs
from harness import PROGRAM, ROOT, nvidia_tool
from learn.support import KERNELS, PRESSURE
from workshop import shared_file

# The examples name these kernels and programs. Only app_baseline strides through its input.
SOURCE = """\
#include <cuda_runtime.h>
__global__ void reduce_sum(const float *in, float *out) {
    float sum = 0;
    for (int at = 0; at < 8; at++) sum += in[8 * (blockIdx.x * 256 + threadIdx.x) + (at ^ FLIP)];
    out[blockIdx.x * 256 + threadIdx.x] = sum;
}
__global__ void my_kernel(const float *in, float *out) {
    int at = blockIdx.x * 256 + threadIdx.x;
    if (!FLIP) at = threadIdx.x * gridDim.x + blockIdx.x;
    out[at] = 2 * in[at];
}
extern "C" int work() {
    static float values[8 * COUNT];
    for (int at = 0; at < 8 * COUNT; at++) values[at] = at % 17;
    float *in, *out;
    (void)cudaMalloc(&in, sizeof values);
    (void)cudaMalloc(&out, sizeof values);
    (void)cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    if (REDUCES) reduce_sum<<<COUNT / 256, 256>>>(in, out);
    if (!REDUCES) my_kernel<<<8 * COUNT / 256, 256>>>(in, out);
    return cudaDeviceSynchronize();
}
int main() { return work(); }
"""
BUILDS = {
    "ref": "-DFLIP=0 -DREDUCES=1",
    "opt": "-DFLIP=1 -DREDUCES=1",
    "app_baseline": "-DFLIP=0 -DREDUCES=0",
    "app_opt": "-DFLIP=1 -DREDUCES=0",
    "work.so": "-DFLIP=1 -DREDUCES=0 -shared",
}
NUMBER = r"(-?[\d,.]+|nan)"
SHOWN = {
    "accordo": "✓ PASS: 1 arrays matched\n",
    "linex": rf"(?:.*program.cu:\d+\n  {NUMBER} cycles \({NUMBER}% stalled\)\n)*",
    "metrix": rf"my_kernel\(float const\*, float\*\): {NUMBER} μs\nMemory BW: {NUMBER}%\n",
    "nexus": r"my_kernel.*: (\d+) instructions\n\[.*out\[at\] = 2 \* in\[at\].*\]\n",
    "workflow": rf"\[.*out\[at\].*\]\n✓ PASS: 1 arrays matched\nBW Improvement: {NUMBER}%\n",
}


def python_examples():
    """Each runs from its first import to the first line that is prose."""
    text = shared_file("seeds/002_8bd8ab2562ee28c5.txt").read_text()
    pattern = r"^(?:# 1\..*\n)?from (\w+) import .*\n(?:(?:[a-z# ].*)?\n)+"
    found = [(match[1], match[0]) for match in re.finditer(pattern, text, re.MULTILINE)]
    assert [name for name, _ in found] == ["accordo", "linex", "metrix", "nexus", "metrix"]
    assert text.count("print(") == sum(code.count("print(") for _, code in found)
    return dict(zip(SHOWN, (code for _, code in found), strict=True))


@pytest.fixture(scope="module", params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def folder(request, tmp_path_factory):
    """A HIP program for the emulator, or a CUDA program for the GPU."""
    python_examples()
    folder, on_gpu = tmp_path_factory.mktemp(request.param), request.param == "gpu"
    programs.save(folder, {"program.cu": SOURCE}, "cuda" if on_gpu else "hip")
    nvcc = [
        nvidia_tool("nvcc"),
        "-arch=native",
        "-lineinfo",
        "-Xcompiler=-fPIC",
        f"-DCOUNT={1 << 20}",
    ]
    compiler = nvcc if on_gpu else [*programs.CC, "-fPIC", "-DCOUNT=512"]
    for name, flags in BUILDS.items():
        programs.run(folder, *compiler, "-O2", *flags.split(), "program.cu", "-o", name)
    shutil.copy(folder / "app_baseline", folder / "my_app")
    (folder / "gpu_app.py").write_text(
        "import ctypes\nassert not ctypes.CDLL('./work.so').work()\n"
    )
    (folder / "bin").mkdir()
    (folder / "bin/python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "bin/python").chmod(0o755)
    return folder


@pytest.mark.counters
@pytest.mark.parametrize("name", SHOWN)
def test_a_python_example_runs_unchanged(name, folder, cache_home, monkeypatch):
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=":")
    variables = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/compat", "PYTHONIOENCODING": "utf-8"}
    variables |= {"KERNHONE_PROGRAM": str(PROGRAM), "XDG_CACHE_HOME": str(cache_home)}
    done = programs.run(folder, sys.executable, "-c", python_examples()[name], **variables)
    print(done.stdout, done.stderr)
    match = re.fullmatch(SHOWN[name], done.stdout)
    assert match
    numbers = [float((each or "nan").replace(",", "")) for each in match.groups()]
    if folder.name.startswith("gpu") or name in ("accordo", "nexus"):
        assert all(math.isfinite(number) for number in numbers)
    else:
        assert all(map(math.isnan, numbers)) and "RuntimeWarning" in done.stderr


def try_it_out(number, file):
    """The README's command, without its comments, and with its blanks filled in."""
    text = shared_file("seeds/001_afb5993f0afa8253.txt").read_text()
    part = text.split("Try it out !!!")[number]
    command = re.search(r"\./build/bin/.*?<(?:file name|input[^>]*)>", part, re.DOTALL)[0]
    command = re.sub(r"#[^\\\n]*|\\", " ", command)
    command = re.sub(r"(-ml-config-path=)(?:<config_path>)?", r"\1config ", command)
    return re.sub(r"<[^>]*>", file, command).split()


def test_the_three_commands_of_ml_llvm_project(old, tmp_path):
    old("kernhone-compat", "wrappers", tmp_path / "build/bin")
    (tmp_path / "config").mkdir()
    source = ROOT / "tests/learn/phases/programs/ledger.c"
    unoptimised = ("-Oz", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    programs.run(tmp_path, "build/bin/clang", *unoptimised, source, "-o", "in.ll")
    programs.run(tmp_path, *try_it_out(3, file="in.ll"), "-o", "out.bc")
    programs.run(tmp_path, "build/bin/clang", "out.bc", "-o", "ours")
    programs.run(tmp_path, "build/bin/clang", source, "-o", "plain")
    assert programs.run(tmp_path, "./ours").stdout == programs.run(tmp_path, "./plain").stdout

    def prints(*inputs):
        programs.run(tmp_path, "build/bin/clang", *inputs, "-o", "program")
        return programs.run(tmp_path, "./program").stdout

    programs.run(tmp_path, "build/bin/clang", *unoptimised, "-O3", KERNELS, "-o", "in.ll")
    programs.run(tmp_path, *try_it_out(1, file="in.ll"), "-o", "out.ll")
    assert "strip.first" in (tmp_path / "out.ll").read_text()
    assert prints("out.ll") == prints(KERNELS)

    command = (*try_it_out(2, file=str(PRESSURE)), "-Rpass=kernhone-regalloc", "-o", "ours")
    assert "cheaper than greedy" in programs.run(tmp_path, *command).stderr
    assert programs.run(tmp_path, "./ours").stdout == prints(PRESSURE)
