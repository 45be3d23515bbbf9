"""A user's folder, for the tests of the Python API, the MCP server, the skills and compat/.

kernel.cu transposes 64 x 64 floats through a tile whose columns all lie in one bank. It has 128
warps, so each of its four memory instructions makes 128 requests.
"""

import os
import re
import shutil
import sys
import textwrap
import time
from pathlib import Path

import pytest

import programs
from harness import PREFIX, ROOT, gpu_present

KERNEL = """\
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#ifndef PAD
#define PAD 0
#endif
__global__ void transpose(const float *in, float *out) {
    __shared__ float tile[32][32 + PAD];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(top + y) * 64 + left + x];
    __syncthreads();
    out[(left + y) * 64 + top + x] = tile[x][y];
}

int main(int count, char **words) {
    static float matrix[64 * 64];
    float *in, *out;
    for (int at = 0; at < 64 * 64; at++) matrix[at] = at;
    (void)cudaMalloc(&in, sizeof matrix);
    (void)cudaMalloc(&out, sizeof matrix);
    (void)cudaMemcpy(in, matrix, sizeof matrix, cudaMemcpyHostToDevice);
    for (int left = count > 1 ? atoi(words[1]) : 1; left > 0; left--)
        transpose<<<dim3(2, 2), dim3(32, 32)>>>(in, out);
    (void)cudaMemcpy(matrix, out, sizeof matrix, cudaMemcpyDeviceToHost);
    printf("%g\\n", matrix[1]);
    return count > 2 ? atoi(words[2]) : 0;
}
"""
CONFLICT_LINE = 12
FIXED = KERNEL.replace("PAD 0", "PAD 1")
WRONG = FIXED.replace("= tile[x][y]", "= tile[y][x]")

PROGRAM_C = """\
#include <time.h>
__attribute__((noinline)) void churn(void) {
    for (volatile int at = 0; at < 3000000; at++) continue;
}
int main(void) {
    while (clock() < CLOCKS_PER_SEC / 5) churn();
}
"""


@pytest.fixture(scope="session")
def workshop_folder(tmp_path_factory):
    """One for all tests, since a build is reused only where it was made."""
    folder = tmp_path_factory.getbasetemp() / "work shop"
    if not folder.exists():
        sources = {"kernel.cu": KERNEL, "fixed.cu": FIXED, "wrong.cu": WRONG}
        programs.save(folder, {**sources, "program.c": PROGRAM_C})
        programs.save(folder, {"kernel.hip": KERNEL}, "hip")
        if shutil.which("clang-22") or not gpu_present():  # a GPU's tests need no ./app
            programs.run(folder, *programs.CC, "-O2", "kernel.hip", "-o", "app")
    return folder


@pytest.fixture
def workshop(workshop_folder, cache_home, monkeypatch):
    """Makes that the current folder. Its ./app is the HIP program, built for the emulator."""
    monkeypatch.chdir(workshop_folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_home))
    monkeypatch.setenv("KERNHONE_PREFIX", str(PREFIX))
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'python'}:{ROOT / 'compat'}", prepend=os.pathsep)
    return workshop_folder


def sleeper(folder):
    """A command that ignores SIGTERM, with a child that leaves its session; and their ids' file."""
    ids = Path(folder, "ids")
    script = 'trap "" TERM; setsid sleep 600 & echo $$ $! > "$0.new"; mv "$0.new" "$0"; '
    return ["sh", "-c", script + "echo waiting; exec sleep 600", str(ids)], ids


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_their_end(ids):
    processes = ids.read_text().split()
    assert len(processes) == 2
    wait_until(lambda: not any(map(is_running, processes)))


def shared_file(name):
    """KERNHONE_SHARED names the folder of material that is not ours to ship."""
    for folder in (os.environ.get("KERNHONE_SHARED", ROOT / "shared"), ROOT.parent / "shared"):
        if (path := Path(folder, name)).exists():
            return path
    pytest.skip("needs the shared folder")


def follow_skill(path, **environment):
    """Checks a skill's head, and runs each of its blocks of code in the current folder."""
    text = path.read_text()
    head = re.match(r"---\nname: ([a-z-]{1,64})\ndescription: (?!.*: )(.{40,1024})\n---\n", text)
    assert head and head[1] == path.parent.name
    blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)
    assert blocks
    for language, code in blocks:
        runner = {"sh": ("bash", "-euc"), "python": (sys.executable, "-c")}[language]
        programs.run(".", *runner, textwrap.dedent(code), **environment)
