"""Records a million launches of 10,000 kernels in the emulator, and a tenth of each.

    bench/scale.py KERNHONE [--launches N] [--kernels N]

It prints what the program grows by under each command, and the time of the run and of its report.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

COMMANDS = ("memory", "trace", "blocks", "metrics")
KERNEL = "__global__ void kernel_{0}(float *out) {{ out[threadIdx.x * {1}] = {0}; }}\n"
MAIN = """
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
void (*const kernels[])(float *) = {%s};
int main(int, char **words) {
    float *out;
    cudaMalloc(&out, 1 << 20);
    for (long at = 0, count = atol(words[1]), kinds = atol(words[2]); at < count; at++)
        kernels[at %% kinds]<<<1, 32>>>(out);
    int status = cudaDeviceSynchronize();
    long pages = 0;
    if (fscanf(fopen("/proc/self/statm", "r"), "%%*d %%ld", &pages) != 1) return 1;
    printf("%%ld\\n", pages * (sysconf(_SC_PAGESIZE) / 1024));
    return status;
}
"""


def timed(*command):
    """The output, and the processor time of the command with its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.check_output(list(map(str, command)), text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return printed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(kernhone, command, launches, kernels, alone_kib):
    program = ("--", "./program", launches, kernels)
    resident, seconds = timed(
        kernhone, command, "--output=out.json", f"--save={launches}.run", *program
    )
    found = json.loads(Path("out.json").read_text())["kernels"]
    if (sum(each["launches"] for each in found), len(found)) != (launches, kernels):
        raise SystemExit(f"{command} lost launches or kernels")
    return (int(resident) - alone_kib) / 1024, seconds


def time_reports(kernhone, sizes):
    """In turns, so that a change in the machine's speed falls on both."""
    turns = [[timed(kernhone, "report", f"{size[0]}.run")[1] for size in sizes] for _ in range(9)]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernhone", type=lambda path: Path(path).resolve())
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--kernels", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = folder
        numbers = range(options.kernels)
        source = "".join(KERNEL.format(each, 1 + each % 8) for each in numbers)
        Path("program.cu").write_text(source + MAIN % ",".join(f"kernel_{n}" for n in numbers))
        timed(options.kernhone, "cc", "-fkernhone=emulator", "program.cu", "-o", "program")
        sizes = [(options.launches // part, options.kernels // part) for part in (10, 1)]
        alone = [int(timed("./program", *size)[0]) for size in sizes]
        for command in COMMANDS:
            small, large = (
                measure(options.kernhone, command, *size, kib)
                for size, kib in zip(sizes, alone, strict=True)
            )
            short, long = time_reports(options.kernhone, sizes)
            print(
                f"{command:8} adds {large[0]:.1f} MiB; the run takes {large[1]:.1f} s "
                f"({large[1] / small[1]:.1f}x a tenth's), its report {long:.2f} s "
                f"({long / short:.1f}x)",
                flush=True,
            )


if __name__ == "__main__":
    main()
