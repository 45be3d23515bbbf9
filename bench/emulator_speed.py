"""How fast the emulator is beside Oclgrind, and how it scales with the number of threads.

Both run the zoo's matmul_tiled on the same numbers with all cores, Kernhone with its analysis on,
and must get the same product. Usage: emulator_speed.py [--kernhone PATH] [--oclgrind PATH]
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Usage: program SIDE BLOCKS. With no blocks it multiplies; else that many blocks work on a
# buffer whose size is fixed. The time is that of the first launch, decoding included.
CUDA_SOURCE = """
#define main zoo_main
#include "zoo.cu"
#undef main
#include <sys/resource.h>
#include <chrono>

__global__ void smooth(const float *in, float *out, unsigned mask) {
    __shared__ float row[256];
    row[threadIdx.x] = in[TID & mask];
    __syncthreads();
    out[TID & mask] = row[threadIdx.x] + row[(threadIdx.x * 2) % 256];
}

int main(int, char **words) {
    int side = atoi(words[1]), blocks = atoi(words[2]), size = side * side;
    float *in, *out;
    check(cudaMallocManaged(&in, size * sizeof(float)), "cudaMallocManaged");
    check(cudaMallocManaged(&out, size * sizeof(float)), "cudaMallocManaged");
    for (int at = 0; at < size; at++) in[at] = at % 7, out[at] = 0;
    cudaFuncAttributes loaded;
    check(cudaFuncGetAttributes(&loaded, matmul_tiled), "cudaFuncGetAttributes");

    clock_t ticks = clock();
    auto start = std::chrono::steady_clock::now();
    if (blocks)
        smooth<<<blocks, 256>>>(in, out, size - 1);
    else
        matmul_tiled<<<dim3(side / 32, side / 32), dim3(32, 32)>>>(in, in, out, side);
    check(cudaDeviceSynchronize(), "the kernel");
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    double busy = (double)(clock() - ticks) / CLOCKS_PER_SEC;

    double sum = 0;
    for (int at = 0; at < size; at++) sum += out[at];
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "measured %f %.0f %ld %f\\n", taken.count(), sum, usage.ru_maxrss, busy);
}
"""

OPENCL_SOURCE = """
kernel void matmul_tiled(global const float *a, global const float *b, global float *c, int side) {
    local float a_tile[32][32], b_tile[32][32];
    int tx = get_local_id(0), ty = get_local_id(1);
    int col = get_group_id(0) * 32 + tx, row = get_group_id(1) * 32 + ty;
    float sum = 0;
    for (int base = 0; base < side; base += 32) {
        a_tile[ty][tx] = a[row * side + base + tx];
        b_tile[ty][tx] = b[(base + ty) * side + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 32; k++) sum += a_tile[ty][k] * b_tile[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * side + col] = sum;
}
"""


@dataclass
class Reading:
    kernel_seconds: float
    process_seconds: float
    checksum: int
    peak_kib: int = 0
    busy_seconds: float = 0  # of all cores, during the kernel


def timed(folder: Path, *command: object) -> tuple[subprocess.CompletedProcess[str], float]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done, time.perf_counter() - start


def emulate_once(kernhone: Path, folder: Path, side: int, blocks: int) -> Reading:
    options = ["--format", "json", "--save", "run"]
    done, seconds = timed(folder, kernhone, "memory", *options, "--", "./program", side, blocks)
    found = re.search(r"measured (\S+) (\S+) (\S+) (\S+)", done.stderr)
    if not found or not json.loads(done.stdout)["kernels"][0]["sites"]:
        sys.exit("the emulator counted nothing")
    return Reading(float(found[1]), seconds, int(found[2]), int(found[3]), float(found[4]))


def emulate(kernhone: Path, folder: Path, side: int, blocks: int = 0) -> Reading:
    """The medians of five runs."""
    readings = [emulate_once(kernhone, folder, side, blocks) for _ in range(5)]
    return Reading(
        statistics.median(reading.kernel_seconds for reading in readings),
        statistics.median(reading.process_seconds for reading in readings),
        readings[0].checksum,
        statistics.median_low(reading.peak_kib for reading in readings),
        statistics.median(reading.busy_seconds for reading in readings),
    )


def grind(oclgrind: str, folder: Path, side: int) -> Reading:
    """The kernel's time is what the run takes beyond one where its loop is skipped."""
    (folder / "matmul.cl").write_text(OPENCL_SOURCE)
    size = f"size={4 * side * side}"
    matrix = f"<{size}>\n" + " ".join(str(at % 7) for at in range(side * side))
    seconds = []
    for threads, length in ((32, 0), (side, side)):
        (folder / "matmul.sim").write_text(
            f"matmul.cl\nmatmul_tiled\n{threads} {threads} 1\n32 32 1\n"
            f"{matrix}\n{matrix}\n<{size} fill=0 dump>\n<size=4>\n{length}\n"
        )
        done, taken = timed(folder, oclgrind, "matmul.sim")
        seconds.append(taken)
    checksum = sum(int(float(value)) for value in re.findall(r"\] = (\S+)", done.stdout))
    return Reading(seconds[1] - seconds[0], seconds[1], checksum)


def compare(kernhone: Path, oclgrind: str, folder: Path, side: int) -> None:
    ours, theirs = emulate(kernhone, folder, side), grind(oclgrind, folder, side)
    if ours.checksum != theirs.checksum:
        sys.exit(f"the products differ: {ours.checksum} and {theirs.checksum}")
    print(f"matmul_tiled, {side} x {side}      Kernhone    Oclgrind     ratio")
    for name, mine, other in (
        ("the kernel", ours.kernel_seconds, theirs.kernel_seconds),
        ("the whole command", ours.process_seconds, theirs.process_seconds),
    ):
        print(f"  {name:24} {mine:9.4f} s {other:9.2f} s {other / mine:8.0f}x")


def scale(kernhone: Path, folder: Path, blocks: int) -> None:
    few, many = (emulate(kernhone, folder, 256, count) for count in (blocks, 10 * blocks))
    for count, reading in ((blocks, few), (10 * blocks, many)):
        print(f"{256 * count:12,} threads: {reading.kernel_seconds:.4f} s, {reading.peak_kib} KiB")
    print(
        f"ten times the threads: {many.kernel_seconds / few.kernel_seconds:.2f}x the time, "
        f"{many.busy_seconds / few.busy_seconds:.2f}x the processor time, "
        f"{many.peak_kib - few.peak_kib:+} KiB at the peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernhone", type=Path, default=ROOT / "build" / "bin" / "kernhone")
    parser.add_argument("--oclgrind", default="oclgrind-kernel")
    parser.add_argument("--side", type=int, default=256, help="a multiple of 32")
    parser.add_argument("--blocks", type=int, default=100_000, help="of the smaller grid")
    options = parser.parse_args()
    kernhone = options.kernhone.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "program.cu").write_text(CUDA_SOURCE)
        flags = ["-fkernhone=emulator", "-O3", "-I", ROOT / "tests" / "kernels"]
        timed(folder, kernhone, "cc", *flags, "program.cu", "-o", "program")
        compare(kernhone, options.oclgrind, folder, options.side)
        scale(kernhone, folder, options.blocks)


if __name__ == "__main__":
    main()
